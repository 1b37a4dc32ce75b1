import csv

import numpy as np
import pytest

from burnish.io.table import Table


def test_csv_keeps_numbers_whole_and_formulas_as_text(tmp_path):
    names = ["=cmd|x", " @SUM(A1)", 'a,"b"\nç']
    Table({"+name": names, "value": np.array([-1 / 3, np.nan, 1e-30])}).to_csv(tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'+name", "value"]
    assert [row[0] for row in rows] == ["'=cmd|x", "' @SUM(A1)", names[2]]
    np.testing.assert_array_equal([float(row[1]) for row in rows], [-1 / 3, np.nan, 1e-30])


def test_a_file_is_replaced_only_when_asked(tmp_path):
    (path := tmp_path / "t.csv").write_text("old")
    with pytest.raises(FileExistsError, match="overwrite"):
        Table({"a": [1]}).to_csv(path)
    assert path.read_text() == "old"
    Table({"a": [1]}).to_csv(path, overwrite=True)
    assert path.read_text().split() == ["a", "1"]


def test_rows_may_differ_and_a_long_table_prints_its_start():
    assert dict(Table.of_rows([{"a": 1}, {"b": 2}])) == {"a": [1, None], "b": [None, 2]}
    assert repr(Table({"a": range(100)})).endswith("39\nand 60 more rows")
