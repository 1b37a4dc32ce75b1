"""A table of any length that sorts by any column, and a button that saves it."""

from typing import Any

from qtpy.QtCore import QAbstractTableModel, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QHBoxLayout, QPushButton, QTableView, QVBoxLayout, QWidget

from burnish.gui.dialogs import save_as
from burnish.gui.text import StatusText
from burnish.io.table import Table, cell_text

_ROWS_THAT_SET_WIDTHS = 50  # Qt would read 1,000 rows of each column, on the GUI thread.
_LEAST_HEIGHT = 140  # pixels: the header and about four rows


class TableView(QWidget):
    """Hidden until it has a table. Rows are numbered as in that, however they are sorted."""

    row_chosen = Signal(int)
    """The user has selected a row."""

    def __init__(self) -> None:
        super().__init__()
        self.table, self._is_selecting = Table({}), False
        self.grid, self.status, self._cells = QTableView(), StatusText(), _Cells()
        self.grid.setModel(self._cells)
        self.grid.setMinimumHeight(_LEAST_HEIGHT)
        self.grid.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.grid.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.grid.setSortingEnabled(True)
        if selection := self.grid.selectionModel():
            selection.selectionChanged.connect(self._announce)
        if numbers := self.grid.verticalHeader():
            numbers.hide()
        if titles := self.grid.horizontalHeader():
            titles.setResizeContentsPrecision(_ROWS_THAT_SET_WIDTHS)
        self.export_button = QPushButton("Export CSV…")
        self.export_button.setToolTip("Save the whole table, at full precision.")
        self.export_button.clicked.connect(lambda: self.export(self.table, "table.csv"))
        self.buttons, column = QHBoxLayout(), QVBoxLayout(self)
        self.buttons.addWidget(self.export_button)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.grid, 1)
        column.addLayout(self.buttons)
        column.addWidget(self.status)
        self.hide()

    def fill(self, column: QVBoxLayout) -> None:
        """Take all the room that is left in a dock's column, which ends in a stretch."""
        column.insertWidget(column.count() - 1, self, 1)

    def show_table(self, table: Table) -> None:
        """Replace what is shown."""
        self.table = table
        self._cells.show(table)
        self.grid.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self.grid.resizeColumnsToContents()
        self.status.setText("")
        self.show()

    @property
    def selected_row(self) -> int | None:
        """The row that is selected, if one is."""
        cells = self.grid.selectedIndexes()
        return self._cells.order[cells[0].row()] if cells else None

    def select_row(self, row: int | None) -> None:
        """Select a row and scroll to it, without `row_chosen`."""
        self._is_selecting = True
        if row is None:
            self.grid.clearSelection()
        else:
            self.grid.selectRow(self._cells.order.index(row))
        self._is_selecting = False

    def export(self, table: Table, name: str) -> None:
        """Ask where to save a table, and say how that went."""
        if path := save_as(self, name, "CSV (*.csv)"):
            try:
                table.to_csv(path, overwrite=True)
                self.status.setText(f"Saved {path.name}.")
            except (OSError, ValueError) as error:
                self.status.setText(str(error))

    def _announce(self) -> None:
        if not self._is_selecting and (row := self.selected_row) is not None:
            self.row_chosen.emit(row)


class _Cells(QAbstractTableModel):
    """Qt asks only for the cells in view."""

    def __init__(self) -> None:
        super().__init__()
        self.show(Table({}))

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self._table, self._names, self.order = table, list(table), list(range(table.height))
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if not 0 <= column < len(self._names):
            return
        self.layoutAboutToBeChanged.emit()
        before, is_descending = self.order, order == Qt.SortOrder.DescendingOrder
        self.order = self._table.order_by(self._names[column], descending=is_descending)
        places = {row: place for place, row in enumerate(self.order)}
        held = self.persistentIndexList()  # The selection follows its row.
        moved = [self.index(places[before[cell.row()]], cell.column()) for cell in held]
        self.changePersistentIndexList(held, moved)
        self.layoutChanged.emit()

    def rowCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self._names)

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return cell_text(self._table[self._names[index.column()]][self.order[index.row()]])

    def headerData(  # noqa: N802
        self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole
    ) -> Any:
        titled = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self._names[section] if titled else None
