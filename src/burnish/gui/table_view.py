"""A table of any length, and a button that saves it."""

from typing import Any

from qtpy.QtCore import QAbstractTableModel, Qt
from qtpy.QtWidgets import QPushButton, QTableView, QVBoxLayout, QWidget

from burnish.gui.dialogs import save_as
from burnish.gui.text import StatusText
from burnish.io.table import Table, cell_text


class TableView(QWidget):
    """Hidden until it has a table."""

    def __init__(self) -> None:
        super().__init__()
        self.table = Table({})
        self.grid, self.status = QTableView(), StatusText()
        self.export_button = QPushButton("Export CSV…")
        self.export_button.setToolTip("Save the whole table, at full precision.")
        self.export_button.clicked.connect(self._export)
        if numbers := self.grid.verticalHeader():
            numbers.hide()
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for part in (self.grid, self.export_button, self.status):
            column.addWidget(part)
        self.hide()

    def show_table(self, table: Table) -> None:
        """Replace what is shown."""
        self.table, self._cells = table, _Cells(table)
        self.grid.setModel(self._cells)
        self.grid.resizeColumnsToContents()
        self.status.setText("")
        self.show()

    def _export(self) -> None:
        if path := save_as(self, "table.csv", "CSV (*.csv)"):
            try:
                self.table.to_csv(path, overwrite=True)
                self.status.setText(f"Saved {path.name}.")
            except (OSError, ValueError) as error:
                self.status.setText(str(error))


class _Cells(QAbstractTableModel):
    """Qt asks only for the cells in view."""

    def __init__(self, table: Table) -> None:
        super().__init__()
        self._table, self._names = table, list(table)

    def rowCount(self, parent: Any = None) -> int:  # noqa: N802
        return self._table.height

    def columnCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self._names)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return cell_text(self._table[self._names[index.column()]][index.row()])

    def headerData(  # noqa: N802
        self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        titled = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self._names[section] if titled else None
