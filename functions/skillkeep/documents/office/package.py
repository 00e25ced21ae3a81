"""An Office file is a ZIP archive of XML parts, which name each other by relationships."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote
from xml.etree import ElementTree

from lxml import etree

from skillkeep import limits
from skillkeep.documents.result import DAMAGED, OLE, NoTextError, Source

Element: TypeAlias = Any

R = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"

_CHUNK_BYTES = 16 * limits.KIB
# Office keeps a document with a password in its old container format.
_LOCKED = "It is locked with a password, or is in an old Office format. Store a plain copy."
# The strict form of the standard has the same elements under other namespaces.
_STRICT = re.compile(rb"""(=["'])http://purl\.oclc\.org/ooxml/(\w+)/""")
_TRANSITIONAL = rb"\1http://schemas.openxmlformats.org/\2/2006/"


def parse(xml: bytes) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
    )
    return etree.fromstring(xml, parser)


def name_of(element: Element) -> str:
    """Its tag without the namespace."""
    return str(element.tag).rpartition("}")[2]


def is_true(value: str | None) -> bool:
    return value in ("1", "true", "on")


def chosen(alternatives: Element) -> Element:
    """Of the forms in which one thing was saved, the first, which is the richest."""
    return alternatives[0] if len(alternatives) else alternatives


def main_part(source: Source) -> "Part":
    if source.data.startswith(OLE):
        raise NoTextError(_LOCKED)
    part = Part(_Archive(source.data), "").first("officeDocument")
    if part is None:
        raise NoTextError(DAMAGED)
    return part


class _Archive:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        # Office ignores case, and accepts the separator of Windows.
        self.entries = {_key(entry.filename): entry for entry in self._zip.infolist()}
        self._unpacked: set[str] = set()
        self._unpacked_bytes = 0

    def read(self, key: str) -> bytes:
        entry = self.entries[key]
        if key not in self._unpacked:
            self._unpacked.add(key)
            self._unpacked_bytes += entry.file_size
        if self._unpacked_bytes > limits.UNPACKED_XML_BYTES:
            raise NoTextError("It is over the limit of 128 MiB unpacked. Split it.")
        data = self._zip.read(entry)
        return _STRICT.sub(_TRANSITIONAL, data) if b"//purl.oclc.org/" in data else data

    def with_parts(self, parts: dict[str, bytes]) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as changed:
            for entry in self._zip.infolist():
                data = parts.get(_key(entry.filename)) or self._zip.read(entry)
                changed.writestr(copy(entry), data)
        return packed.getvalue()


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()


class _Relationship(NamedTuple):
    kind: str
    target: str


class Part:
    def __init__(self, archive: _Archive, name: str) -> None:
        self._archive = archive
        self.name = name

    def read(self) -> bytes:
        return self._archive.read(self.name)

    def parse(self) -> Element:
        return parse(self.read())

    def beside(self, other: "Part") -> "Part":
        """The part of this file that has the other's name."""
        return Part(self._archive, other.name)

    def archive_with(self, roots: dict[str, Element]) -> bytes:
        """The whole file, with other XML in the parts of these names."""
        write = partial(etree.tostring, encoding="UTF-8", xml_declaration=True, standalone=True)
        return self._archive.with_parts({name: write(root) for name, root in roots.items()})

    def stream(self, path: str) -> Iterator[Element]:
        """The children of the element at `path` below the root, with few in memory at a time.

        They are the standard library's elements, which are quicker to look at than lxml's.
        """
        xml, builder = self.read(), ElementTree.TreeBuilder()
        # The builder hands over nothing before the end, but what it builds grows inside this.
        holder = builder.start("holder", {})
        parser = ElementTree.XMLParser(target=builder)
        for start in range(0, len(xml), _CHUNK_BYTES):
            parser.feed(xml[start : start + _CHUNK_BYTES])
            if (parent := holder.find(f"*/{path}")) is not None:
                yield from parent[:-1]
                del parent[:-1]
        parser.close()
        yield from holder.iterfind(f"*/{path}/*")

    def address(self, id_: str | None) -> str:
        """Where a link leads."""
        found = self._relationships.get(id_ or "")
        return found.target if found and found.kind == "hyperlink" else ""

    def follow(self, id_: str | None) -> "Part | None":
        found = self._relationships.get(id_ or "")
        if found is None:
            return None
        path = posixpath.join("/", posixpath.dirname(self.name), found.target.replace("\\", "/"))
        name = _key(posixpath.normpath(path))
        return Part(self._archive, name) if name in self._archive.entries else None

    def related(self, kind: str) -> list["Part"]:
        ids = (id_ for id_, one in self._relationships.items() if one.kind == kind)
        return [part for id_ in ids if (part := self.follow(id_))]

    def first(self, kind: str) -> "Part | None":
        return next(iter(self.related(kind)), None)

    def elements(self, kind: str, tag: str) -> Iterator[Element]:
        """Every `tag` in the related parts of a kind."""
        for part in self.related(kind):
            yield from part.parse().iter(tag)

    @cached_property
    def _relationships(self) -> dict[str, _Relationship]:
        folder, file = posixpath.split(self.name)
        name = posixpath.join(folder, "_rels", f"{file}.rels")
        if name not in self._archive.entries:
            return {}
        return {
            one.get("Id"): _Relationship(
                one.get("Type", "").rpartition("/")[2], one.get("Target", "")
            )
            for one in Part(self._archive, name).parse()
        }
