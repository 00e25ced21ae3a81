"""A sheet before anything is known of its header or its types."""

from typing import NamedTuple

DELIMITED = (".csv", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm", ".xltx", ".xltm", ".xls", ".xlsb", ".ods")


class Amount(NamedTuple):
    """A workbook's number whose format shows a currency."""

    number: float
    unit: str
    shown: str

    def __str__(self) -> str:
        return self.shown


class Repeat(NamedTuple):
    """A further place of a merged cell that holds a number, which must count only once."""

    shown: str

    def __str__(self) -> str:
        return self.shown


# An empty cell is "". A workbook's dates are ISO text.
Cell = str | int | float | Amount | Repeat


class Line(NamedTuple):
    # The row's number in a workbook, and its first line in a text file.
    number: int
    # The last one is filled.
    cells: list[Cell]
    # What a workbook tells of it: that it is a total, how deep it is grouped or indented, and
    # whether its first cell is bold.
    is_total: bool = False
    level: int = 0
    is_bold: bool = False
    # A formula adds or subtracts other rows. So does a profit, but also a remainder, which is data.
    is_derived: bool = False


class NoTableError(Exception):
    """Its message says why a sheet is no table, and what to do."""


def is_table(path: str) -> bool:
    return path.lower().endswith(DELIMITED + WORKBOOKS)


def is_delimited(path: str) -> bool:
    return path.lower().endswith(DELIMITED)


def text_of(cell: Cell) -> str:
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)
