"""A chart as its titles, and a table of the values that were saved with it."""

from collections.abc import Iterator
from contextlib import suppress

from skillkeep.documents import notation
from skillkeep.documents.excel.formats import number_format
from skillkeep.documents.notation import TableCell
from skillkeep.documents.office.package import Element

C = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"


def chart(root: Element) -> Iterator[str]:
    titles = [_words(title) for title in root.iter(f"{C}title")]
    yield notation.aside("Chart", "; ".join(filter(None, titles))) or "[Chart]"
    setting = root.find(f"{C}date1904")
    from_1904 = setting is not None and setting.get("val", "1") in ("1", "true")
    rows, last_labels = [], None
    for series in root.iter(f"{C}ser"):
        labels = _points(series, ("cat", "xVal"), from_1904)
        values = _points(series, ("val", "yVal"), from_1904)
        if not values:
            continue
        places = sorted(labels.keys() | values.keys())
        if labels != last_labels:
            rows.append(["", *(labels.get(place, "") for place in places)])
            last_labels = labels
        name = "".join(map(_words, series.iterchildren(f"{C}tx")))
        rows.append([name, *(values.get(place, "") for place in places)])
        if sizes := _points(series, ("bubbleSize",), from_1904):
            rows.append([f"{name} (size)", *(sizes.get(place, "") for place in places)])
    yield from notation.table([TableCell(text) for text in row] for row in rows)


def _words(element: Element) -> str:
    return "".join(one.text or "" for one in element.iter("{*}t", f"{C}v"))


def _points(series: Element, names: tuple[str, ...], from_1904: bool) -> dict[int, str]:
    points: dict[int, str] = {}
    for data in series.iterchildren(*(C + name for name in names)):
        code = data.findtext(f".//{C}formatCode")
        # Labels in several levels begin with the innermost.
        innermost, *outer = data.findall(f".//{C}lvl") or [data]
        points |= _texts(innermost, code, from_1904)
        for level in outer:
            # An outer label is saved once, at the first of the places that it spans.
            labels, label = _texts(level, None, from_1904), ""
            for place in sorted(points.keys() | labels.keys()):
                label = labels.get(place, label)
                points[place] = f"{label} {points.get(place, '')}".strip()
    return points


def _texts(data: Element, code: str | None, from_1904: bool) -> dict[int, str]:
    texts = {}
    for point in data.iter(f"{C}pt"):
        text = _words(point).strip()
        if (own_code := point.get("formatCode", code)) and text.lstrip("-")[:1].isdigit():
            with suppress(ValueError):  # A label such as 1st.
                _, text = number_format(own_code, from_1904).of_number(float(text))
        texts[int(point.get("idx", 0))] = text
    return texts
