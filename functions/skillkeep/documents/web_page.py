"""An HTML page as the text that a browser shows. No script runs, and nothing is fetched."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from bs4.dammit import EncodingDetector
from lxml import etree

from skillkeep.documents import notation
from skillkeep.documents.notation import Effect, Line, TableCell
from skillkeep.documents.numerals import numeral
from skillkeep.documents.result import NoTextError, Source
from skillkeep.text.decoding import decode

_Element: TypeAlias = Any

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr"),
    *("legend", "li", "main", "nav", "p", "section", "summary", "table", "td", "th", "tr"),
}
_NOT_TEXT = {"script", "style", "template", "title", "datalist", "rt", "rp", "annotation"}
_EMBEDDED = {"iframe", "frame", "object", "video", "audio"}
_STRUCK = {"del", "s", "strike"}
_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_MEANT_ENCODINGS = {
    **dict.fromkeys(("iso-8859-1", "latin-1", "latin1", "us-ascii"), "windows-1252"),
    **dict.fromkeys(("gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("ks_c_5601-1987", "euc-kr"), "cp949"),
    "shift_jis": "cp932",
    "iso-8859-8-i": "iso-8859-8",
    "windows-874": "cp874",
}
_END_TAGS = re.compile(r"</(html|body)\s*>", re.IGNORECASE)
_SPACE = re.compile(r"[ \t\r\n\f]+")
_DECLARATION = re.compile(r"(display|visibility|text-decoration)(?:-line)?\s*:\s*([^;!]*)")
_SIMPLE_SELECTOR = re.compile(r"\w*([.#][\w-]+)?")


def read(source: Source) -> Iterator[str]:
    return lines_of(source, _decoded(source))


def lines_of(source: Source, html: str) -> Iterator[str]:
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True
    )
    # A browser shows what follows these tags, where this parser would stop.
    root = etree.fromstring(_END_TAGS.sub("", html).encode(), parser)
    if root is None:
        return
    if parser.error_log.filter_from_fatals():
        source.note("Its markup is broken or nested too deeply, so its end may be missing.")
    lines = _Flow(source, _style_rules(root)).lines_of(root)
    title = notation.one_line(root.findtext("head/title") or "")
    if title and f"# {title}" not in lines:
        yield notation.aside("Title", title)
    if not lines and root.find(".//script") is not None:
        source.note("Its scripts are not run. Save the finished page from a browser.")
    yield from lines


def _decoded(source: Source) -> str:
    declared = EncodingDetector.find_declared_encoding(source.data, is_html=True) or "utf-8"
    text, remark = decode(source.data, as_browsers_read(declared))
    if text is None:
        raise NoTextError(remark)
    source.note(remark, bool(remark))
    return text


def as_browsers_read(encoding: str) -> str:
    """Returns the larger encoding that programs mean by some names."""
    return _MEANT_ENCODINGS.get(encoding, encoding)


def _style_rules(root: _Element) -> dict[str, dict[str, str]]:
    """The page's own rules for a tag, a class or an id. Those under @media are passed over."""
    rules: dict[str, dict[str, str]] = {}
    for sheet in root.iter("style"):
        if sheet.get("media", "all") not in ("all", "screen"):
            continue
        css = re.sub(r"/\*.*?(\*/|$)|<!--|-->", "", sheet.text or "", flags=re.DOTALL)
        depth, selectors = 0, ""
        for text, brace in re.findall(r"([^{}]*)([{}]|$)", css):
            if brace == "{" and depth == 0:
                selectors = text.rpartition(";")[2]
            elif brace == "}" and depth == 1:
                for selector in map(str.strip, selectors.split(",")):
                    if selector and _SIMPLE_SELECTOR.fullmatch(selector):
                        rules.setdefault(selector, {}).update(_DECLARATION.findall(text.lower()))
            depth = max(depth + (1 if brace == "{" else -1), 0)
    return rules


class _Flow:
    def __init__(
        self, source: Source, rules: dict[str, dict[str, str]], in_table: bool = False
    ) -> None:
        self._source = source
        self._rules = rules
        self._in_table = in_table
        self._lines: list[str] = []
        self._line = Line()
        # What the next line begins with: a heading's or a list item's mark.
        self._mark = ""
        self._list_depth = 0

    def lines_of(self, element: _Element, effect: Effect = "") -> list[str]:
        self._element(element, effect)
        self._end_line()
        return self._lines

    def _end_line(self) -> None:
        if text := _SPACE.sub(" ", str(self._line)).strip():
            self._lines.append(self._mark + text)
            self._mark = ""
        self._line = Line()

    def _style(self, element: _Element) -> dict[str, str]:
        style: dict[str, str] = {}
        if self._rules:
            names = ["", *(f".{name}" for name in element.get("class", "").split())]
            for name in (*names, f"#{element.get('id')}"):
                style |= self._rules.get(name, {}) | self._rules.get(element.tag + name, {})
        style.update(_DECLARATION.findall(element.get("style", "").lower()))
        return {name: value.strip() for name, value in style.items()}

    def _is_hidden(self, element: _Element, style: dict[str, str]) -> bool:
        hidden = (
            element.get("hidden") not in (None, "until-found")
            or style.get("display") == "none"
            or style.get("visibility") in ("hidden", "collapse")
            or (element.tag == "dialog" and element.get("open") is None)
        )
        # A page that hides all of itself means to show it once it has loaded.
        if not hidden or element.tag in ("html", "body"):
            return False
        self._source.note(notation.HIDDEN_TEXT, any(map(str.strip, element.itertext())))
        return True

    def _element(self, element: _Element, effect: Effect) -> None:
        tag, style = element.tag, self._style(element)
        if tag in _NOT_TEXT or self._is_hidden(element, style):
            return
        if tag in _STRUCK or "line-through" in style.get("text-decoration", ""):
            effect = "struck"
        elif tag == "sup":
            effect = effect or "raised"
        is_block = tag in _BLOCKS or style.get("display") in ("block", "flex", "grid")
        if is_block or tag in ("br", "pre", "ul", "ol"):
            self._end_line()

        if tag in _EMBEDDED:
            self._source.note(notation.EMBEDDED_FILES)
        elif tag == "img":
            self._line.add(f" {notation.picture(self._source, element.get('alt', ''))} ")
        elif tag in ("input", "select"):
            self._line.add(f" {_form_value(element)} ")
        elif tag == "pre":
            self._children(element, effect)
            self._lines += filter(None, [str(self._line).strip("\r\n")])
            self._line = Line()
        elif tag in ("ul", "ol"):
            self._list(element, effect)
        elif tag == "table" and not _is_for_layout(element):
            for caption in element.iterchildren("caption"):
                self._element(caption, effect)
            self._lines += notation.table(self._rows(element, effect), nested=self._in_table)
        else:
            if tag in _HEADINGS and not self._in_table:
                self._mark += "#" * int(tag[1]) + " "
            line, since = self._line, len(self._line)
            self._children(element, effect)
            if tag == "a":
                self._link(element.get("href", "").strip(), line, since)
            elif tag in ("button", "label", "text"):
                self._line.add(" ")
        if is_block:
            self._end_line()
        if tag in _HEADINGS:
            self._mark = ""

    def _link(self, address: str, line: Line, since: int) -> None:
        if self._line is line:
            line.add_address(address, since)
        elif self._lines:  # The link lies around whole blocks.
            self._lines[-1] = notation.linked(self._lines[-1], address)

    def _children(self, element: _Element, effect: Effect) -> None:
        self._line.add(element.text or "", effect)
        for child in element:
            self._element(child, effect)
            self._line.add(child.tail or "", effect)

    def _list(self, element: _Element, effect: Effect) -> None:
        step = -1 if element.get("reversed") is not None else 1
        number = _integer(element.get("start"), len(element.findall("li")) if step < 0 else 1)
        indent = "  " * self._list_depth
        self._list_depth += 1
        self._line.add(element.text or "", effect)
        for child in element:
            if child.tag == "li" and not self._is_hidden(child, self._style(child)):
                self._end_line()
                number = _integer(child.get("value"), number)
                mark = numeral(number, _LIST_STYLES.get(element.get("type"), "decimal"))
                self._mark = indent + (f"{mark}. " if element.tag == "ol" else "- ")
                number += step
            self._element(child, effect)
            self._line.add(child.tail or "", effect)
        self._end_line()
        self._mark = ""
        self._list_depth -= 1

    def _shown(self, parent: _Element, *tags: str) -> Iterator[_Element]:
        for child in parent:
            if child.tag != "caption" and not self._is_hidden(child, self._style(child)):
                yield from [child] if child.tag in tags else self._shown(child, *tags)

    def _rows(self, table: _Element, effect: Effect) -> Iterator[list[TableCell]]:
        # For a column, the cell that reaches down into it, and the last row that it covers.
        reaching: dict[int, tuple[TableCell, int]] = {}
        for number, row in enumerate(self._shown(table, "tr")):
            struck = "line-through" in self._style(row).get("text-decoration", "")
            cells, column = [], 0
            for element in (*self._shown(row, "td", "th"), None):
                while (above := reaching.get(column)) and above[1] >= number:
                    cells.append(above[0])
                    column += above[0].columns
                if element is None:
                    break
                flow = _Flow(self._source, self._rules, in_table=True)
                text = " ".join(flow.lines_of(element, "struck" if struck else effect))
                cell = TableCell(text, max(_integer(element.get("colspan"), 1), 1))
                height = _integer(element.get("rowspan"), 1) or len(row.getparent())
                reaching[column] = cell._replace(from_above=True), number + height - 1
                cells.append(cell)
                column += cell.columns
            yield cells


def _is_for_layout(table: _Element) -> bool:
    """Mail and old pages use a table to arrange the whole page."""
    if table.get("role") in ("presentation", "none") or table.find(".//tr") is None:
        return True
    return bool(table.xpath("not((tr|*/tr)/th) and (not((tr|*/tr)/td[2]) or .//h1 or .//h2)"))


def _form_value(field: _Element) -> str:
    if field.tag == "select":
        options = field.findall(".//option[@selected]") or field.findall(".//option")[:1]
        return ", ".join("".join(option.itertext()) for option in options)
    kind = field.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return "☐" if field.get("checked") is None else "☒"
    return "" if kind in ("hidden", "password") else str(field.get("value", ""))


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\s*-?\d{1,9}\s*", text) else default
