"""What a page draws beside its text: pictures, lines, tick boxes and figures."""

import ctypes
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from skillkeep.documents.pdf.words import Box, Page, Word

# Past this many objects, a page is a drawing and is not looked at further.
_MOST_OBJECTS = 20_000
_THICKEST_RULE = 3
# The sides of a tick box, in points. A bullet is smaller.
_SMALLEST_BOX, _LARGEST_BOX = 6, 22
# The share of a page from which a picture or a drawing is a figure. A logo has less.
_FIGURE = 0.03
# The share at its top and its bottom where a letterhead lies.
_MARGIN = 0.12
# So many arrows or dots are a figure, if they spread as far as one.
_FEW_CURVES, _MANY_DOTS = 6, 100
_POINTS_LOOKED_AT = 40
# What is typed into a box. With other text, it is a table's cell.
_TICK = re.compile(r"[\WxX]")


class Drawing:
    def __init__(self, page: Page) -> None:
        self.images: list[Box] = []
        self.rules: list[Box] = []
        self._curves: list[Box] = []
        self._frames: list[Box] = []
        self._coloured: list[Box] = []
        self._objects = 0
        self._edges = [ctypes.c_float() for _ in range(4)]
        self._add(page.raw, None)

    @property
    def is_empty(self) -> bool:
        return not self._objects

    def _add(self, parent: Any, matrix: pypdfium2.PdfMatrix | None) -> None:
        """Adds a page's objects, or with its `matrix` a group's."""
        count = pdfium.FPDFFormObj_CountObjects if matrix else pdfium.FPDFPage_CountObjects
        child = pdfium.FPDFFormObj_GetObject if matrix else pdfium.FPDFPage_GetObject
        for at in range(count(parent)):
            if self._objects > _MOST_OBJECTS:
                return
            drawn = child(parent, at)
            if (kind := pdfium.FPDFPageObj_GetType(drawn)) == pdfium.FPDF_PAGEOBJ_TEXT:
                continue
            self._objects += 1
            if kind == pdfium.FPDF_PAGEOBJ_FORM:
                pdfium.FPDFPageObj_GetMatrix(drawn, raw := pdfium.FS_MATRIX())
                own = pypdfium2.PdfMatrix.from_raw(raw)
                self._add(drawn, own.multiply(matrix) if matrix else own)
            elif pdfium.FPDFPageObj_GetBounds(drawn, *self._edges):
                edges = [edge.value for edge in self._edges]
                box = Box(*(matrix.on_rect(*edges) if matrix else edges))
                if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                    self.images.append(box)
                elif box.height <= _THICKEST_RULE < box.width:
                    self.rules.append(box)
                elif kind == pdfium.FPDF_PAGEOBJ_PATH and box.width > _THICKEST_RULE:
                    self._shapes_like(drawn).append(box)

    def _shapes_like(self, path: Any) -> list[Box]:
        if _is_curved(path):
            return self._curves
        return self._coloured if _is_coloured(path) else self._frames

    def has_tick_boxes(self, words: list[Word], fields: list[Word]) -> bool:
        """Says whether a small square or circle, which is no form field, stands beside a word."""
        shapes = (
            *self._frames,
            *self._coloured,
            *self._curves,
            *self.images,
            *self._boxes_of_rules(),
        )
        boxes = list(filter(_is_small_square, shapes))
        if not boxes:
            return False
        labels, covers = _Places(words), _Places(fields)
        return any(
            labels.any_level_with(box)
            and not labels.any_inside(box, but=_TICK)
            and not covers.any_inside(box)
            for box in boxes
        )

    def _boxes_of_rules(self) -> Iterator[Box]:
        """Some programs draw each side of a box on its own."""
        short = (one for one in self.rules if one.width <= _LARGEST_BOX)
        ordered = sorted(short, key=lambda one: (round(one.left), one.bottom))
        for lower, upper in pairwise(ordered):
            if abs(lower.left - upper.left) < 1 and abs(lower.right - upper.right) < 1:
                yield lower.joined(upper)

    def has_figure(self, words: list[Word], paper: Box) -> bool:
        least, margin = _FIGURE * paper.area, _MARGIN * paper.height
        body = paper._replace(bottom=paper.bottom + margin, top=paper.top - margin)
        curves = [one for one in self._curves if one.touches(body)]
        large = [one for one in curves if max(one.width, one.height) >= _SMALLEST_BOX]
        is_diagram = len(large) >= _FEW_CURVES or len(curves) >= _MANY_DOTS
        return (
            self._objects > _MOST_OBJECTS
            or sum(one.area for one in (*curves, *self.pictures(paper))) > least
            or (is_diagram and reduce(Box.joined, curves).area > least)
            or self._has_bars(words)
        )

    def pictures(self, paper: Box) -> list[Box]:
        """Returns the images that are not the ground of the whole page."""
        return [one for one in self.images if one.area < 0.9 * paper.area]

    def _has_bars(self, words: list[Word]) -> bool:
        """A chart's bars begin level and are alike in thickness, but not in length."""
        if len(self._coloured) < 3:
            return False
        lengths, places = defaultdict(set), _Places(words)
        for bar in self._coloured:
            if not places.any_inside(bar):
                lengths["upright", round(bar.bottom), round(bar.width)].add(round(bar.height))
                lengths["level", round(bar.left), round(bar.height)].add(round(bar.width))
        return any(len(different) > 2 for different in lengths.values())


class _Places:
    """Finds words by their height on the page."""

    def __init__(self, words: list[Word]) -> None:
        self._words = sorted(words, key=lambda one: one.box.middle)
        self._middles = [one.box.middle for one in self._words]

    def _level_with(self, box: Box) -> list[Word]:
        start, end = (bisect_left(self._middles, edge) for edge in (box.bottom, box.top))
        return self._words[start:end]

    def any_level_with(self, box: Box) -> bool:
        return bool(self._level_with(box))

    def any_inside(self, box: Box, but: re.Pattern[str] | None = None) -> bool:
        return any(
            one.box.left < box.right - 1 and box.left + 1 < one.box.right
            for one in self._level_with(box)
            if not (but and but.fullmatch(one.text))
        )


def _is_small_square(box: Box) -> bool:
    return _SMALLEST_BOX <= box.width <= _LARGEST_BOX and 0.75 < box.height / box.width < 1.33


def _is_coloured(path: Any) -> bool:
    pdfium.FPDFPath_GetDrawMode(path, filling := ctypes.c_int(), ctypes.c_int())
    if not filling.value:
        return False
    pdfium.FPDFPageObj_GetFillColor(path, *(colour := [ctypes.c_uint() for _ in "rgba"]))
    return min(part.value for part in colour[:3]) < 255


def _is_curved(path: Any) -> bool:
    """A table's grid is not, and nor is a frame with round corners."""
    x, y, count = ctypes.c_float(), ctypes.c_float(), pdfium.FPDFPath_CountSegments(path)
    last, slanted, straight = (0.0, 0.0), 0.0, 0.0
    # Most are rectangles, of five points, and one side tells that.
    for at in range(2 if count == 5 else min(count, _POINTS_LOOKED_AT)):
        segment = pdfium.FPDFPath_GetPathSegment(path, at)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        across, up = abs(x.value - last[0]), abs(y.value - last[1])
        last = x.value, y.value
        if at and pdfium.FPDFPathSegment_GetType(segment) != pdfium.FPDF_SEGMENT_MOVETO:
            slanted, straight = slanted + min(across, up), straight + max(across, up)
    return slanted > 0.06 * straight
