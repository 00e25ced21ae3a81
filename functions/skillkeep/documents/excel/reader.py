"""A workbook as text: each sheet as CSV, with its links, comments and drawings."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from skillkeep.documents import notation
from skillkeep.documents.excel.cells import S, rich_text
from skillkeep.documents.excel.values import Values
from skillkeep.documents.excel.workbook import Row, Sheet, place_of, reference_to, sheets
from skillkeep.documents.office.drawings import Drawings
from skillkeep.documents.office.package import R
from skillkeep.documents.result import Source

# Past this many places for each cell, CSV would be nearly all commas.
_SPARSEST_GRID = 50
# The codes for fonts, sizes, colours, page numbers and so on.
_MARGIN_CODE = re.compile(r'&(&|"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Z])')

_Place = tuple[int, int]
# A row's number, the columns that have text, and their texts.
_Texts = tuple[int, tuple[int, ...], list[str]]


def read(source: Source, *, is_numbered: bool = False) -> Iterator[str]:
    """`is_numbered` adds the rows' numbers and the columns' letters, for one who is to edit it."""
    for sheet in sheets(source):
        source.note(notation.EMBEDDED_FILES, len(sheet.outline.findall(f"{S}oleObjects/*")))
        yield from titled(sheet.name, _lines(source, sheet, is_numbered))


def titled(name: str, lines: Iterator[str]) -> Iterator[str]:
    """Yields a sheet's lines under its name, or nothing for an empty sheet."""
    lines = filter(None, lines)
    if first := next(lines, None):
        yield from (f"## {name}", first)
        yield from lines
        yield ""


def _lines(source: Source, sheet: Sheet, is_numbered: bool) -> Iterator[str]:
    links, comments = _links(sheet), _comments(sheet)
    yield from _margins(sheet, "Header")
    yield from cells_as_text(source, sheet.name, sheet.rows(), links, comments, is_numbered)
    for (number, column), texts in comments.items():
        if number not in sheet.hidden_rows and column not in sheet.hidden_columns:
            yield " ".join([f"{reference_to(number, column)}:", *texts])
    for drawing in sheet.part.related("drawing"):
        yield from Drawings(source, drawing).lines(drawing.parse())
    yield from _margins(sheet, "Footer")


def cells_as_text(
    source: Source,
    name: str,
    filled_rows: Iterable[Row],
    links: dict[_Place, str],
    comments: dict[_Place, list[str]],
    is_numbered: bool,
) -> Iterator[str]:
    """Also leaves the sheet's table on `source`, and takes the comments that it has placed."""
    rows: list[_Texts] = []
    # Most rows have the same columns, and can share one tuple.
    shapes: dict[tuple[int, ...], tuple[int, ...]] = {}
    values = Values()
    source.tables[name] = values.lines
    for row in filled_rows:
        columns, texts = _texts(row)
        values.add(row, columns)
        for at, column in enumerate(columns if links or comments else ()):
            place = row.number, column
            text = notation.linked(texts[at], links.get(place, ""))
            texts[at] = " ".join([text, *comments.pop(place, ())])
        rows.append((row.number, shapes.setdefault(columns, columns), texts))
    yield from _grid(rows, sorted(set().union(*shapes)), is_numbered)


def _texts(row: Row) -> tuple[tuple[int, ...], list[str]]:
    cells = row.cells
    texts = [cell.shown for cell in cells.values() if not cell.is_repeat]
    if len(texts) == len(cells):
        return tuple(cells), texts
    own = [column for column, cell in cells.items() if not cell.is_repeat]
    # A row that is one wide cell is a title, and needs no repeating.
    if own == [min(cells)] and len({cell.shown for cell in cells.values()}) == 1:
        return (own[0],), [cells[own[0]].shown]
    return tuple(cells), [
        notation.repeated(cell.shown) if cell.is_repeat else cell.shown for cell in cells.values()
    ]


def _grid(rows: list[_Texts], used_columns: list[int], is_numbered: bool) -> Iterator[str]:
    # Empty columns side by side count as one, which still keeps two tables apart.
    places, last = {}, 0
    width = 0
    for column in used_columns:
        places[column] = width + (column > last + 1)
        width, last = places[column] + 1, column

    written = sum(places[columns[-1]] + 1 for _, columns, _ in rows)
    if written > _SPARSEST_GRID * sum(len(columns) for _, columns, _ in rows):
        for number, columns, texts in rows:
            for column, text in zip(columns, texts, strict=True):
                yield f"{reference_to(number, column)}: {text}"
        return

    if is_numbered and rows:
        letters = {place: reference_to(1, column)[:-1] for column, place in places.items()}
        yield ",".join(["row", *(letters.get(place, "") for place in range(width))])
    line = io.StringIO()
    writer = csv.writer(line)
    for number, columns, texts in rows:
        fields = texts
        if len(texts) <= places[columns[-1]]:
            fields = [""] * (places[columns[-1]] + 1)
            for column, text in zip(columns, texts, strict=True):
                fields[places[column]] = text
        line.seek(0)
        line.truncate()
        writer.writerow([number, *fields] if is_numbered else fields)
        yield line.getvalue().removesuffix("\r\n")


def _links(sheet: Sheet) -> dict[_Place, str]:
    links = {}
    for link in sheet.outline.iter(f"{S}hyperlink"):
        address, anchor = sheet.part.address(link.get(f"{R}id")), link.get("location")
        links[_first_place(link.get("ref", ""))] = address + (f"#{anchor}" if anchor else "")
    return links


def _comments(sheet: Sheet) -> dict[_Place, list[str]]:
    threads: dict[_Place, list[str]] = {}
    for one in sheet.part.elements("threadedComment", "{*}threadedComment"):
        text = notation.comment(None, one.findtext("{*}text", ""))
        threads.setdefault(_first_place(one.get("ref", "")), []).append(text)
    notes = {
        _first_place(one.get("ref", "")): [
            notation.comment(None, *map(rich_text, one.iterchildren(f"{S}text")))
        ]
        for one in sheet.part.elements("comments", f"{S}comment")
    }
    # Excel saves each thread as a note too, for its older versions.
    return notes | threads


def _first_place(cells: str) -> _Place:
    return place_of(cells.partition(":")[0])


def _margins(sheet: Sheet, kind: str) -> Iterator[str]:
    """The header or the footer of the printed sheet, if it has words of its own."""
    for margin in sheet.outline.iterfind(f"{S}headerFooter/{S}odd{kind}"):
        text = _MARGIN_CODE.sub(lambda code: "&" if code[1] == "&" else " ", margin.text or "")
        if notation.one_line(text) not in ("Page", "Page of", "/"):
            yield notation.aside(kind, text)
