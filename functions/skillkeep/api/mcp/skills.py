"""The skills extension (SEP-2640), and the resources that it refers to."""

import base64
import json
import re
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from skillkeep import limits
from skillkeep.calls.caller import Caller
from skillkeep.calls.tool import Action
from skillkeep.errors import ApiError, not_found
from skillkeep.inputs import Cursor, Input, Text, from_cursor, to_cursor
from skillkeep.reading import ids, listings
from skillkeep.reading.skill_lists import change_marker_rows, visible_skills
from skillkeep.skills import hosts
from skillkeep.store.aws.table import Key
from skillkeep.store.library import catalog, pins
from skillkeep.store.library.catalog import McpListEntry
from skillkeep.store.library.files import SkillFolder
from skillkeep.text import paths
from skillkeep.text.paths import SKILL_FILE

# The official client reads 100 pages, and a key can see 40,000 skills.
_PAGE = 500
_PAGE_BYTES = 2 * limits.MIB
_URI = re.compile(r"skill://([a-z0-9-]{1,64})(?:/([^?#]*))?")
_TYPES = {"md": "text/markdown", "json": "application/json", "csv": "text/csv"}


class Listing(Input):
    cursor: Cursor | None = None


class Resource(Input):
    uri: Text


def _split(uri: str) -> tuple[str, str]:
    match = _URI.fullmatch(uri)
    path = unquote(match[2] or "") if match else ""
    if not match or ".." in path.split("/"):
        raise _unknown()
    return match[1], paths.normalise(f"/{path}")[1:]


def _unknown() -> ApiError:
    return not_found("Take a URI from skills/list, or a name from prompts/list.")


def _rows(org: str, asked: Resource) -> list[Key]:
    return rows_of(org, match[1]) if (match := _URI.fullmatch(asked.uri)) else []


def rows_of(org: str, name: str) -> list[Key]:
    libraries = org, catalog.SHARED
    return [
        *(catalog.mcp_entry_row(library, name) for library in libraries),
        *(catalog.skill_row(library, name[-16:]) for library in libraries),
        *ids.rows_for(org, name),
        catalog.change_marker_row(catalog.SHARED),
    ]


def _named(caller: Caller, library: str, name: str) -> McpListEntry | None:
    pinned = pins.entries(caller.rows, caller.org).get(name) if library == catalog.SHARED else None
    return pinned or caller.rows.get(catalog.mcp_entry_row(library, name), McpListEntry)


def find(caller: Caller, name: str) -> McpListEntry:
    """Finds an available skill by the name that hosts know."""
    for library in caller.libraries:
        offered = _named(caller, library, name)
        aliased = caller.skill_at(catalog.skill_row(library, name[-16:]))
        if not offered and aliased and hosts.host_name(aliased.name, aliased.row) == name:
            offered = _named(caller, library, aliased.name)
        if offered and caller.can_read(offered.skill.path):
            caller.call.log["skill"] = offered.skill.path
            if offered.skill.suspended:
                break
            return offered
    raise _unknown()


def _entry(offered: McpListEntry) -> dict[str, Any]:
    return offered.entry or hosts.pointer(offered.summary)[0]


def list_skills(caller: Caller, asked: Listing) -> dict[str, Any]:
    entries: list[dict[str, Any]] = []
    size, last = 0, ""
    for offered in visible_skills(
        caller, McpListEntry, from_cursor("name", asked.cursor), _PAGE + 1
    ):
        if offered.skill.suspended:
            continue
        if len(entries) == _PAGE or size > _PAGE_BYTES:
            return {"skills": entries, "nextCursor": to_cursor("name", last)}
        entries.append(_entry(offered))
        size += len(json.dumps(entries[-1]))
        last = offered.skill.name
    return {"skills": entries}


def list_resources(caller: Caller, asked: Listing) -> dict[str, Any]:
    """Lists each skill's SKILL.md, for clients that know resources but not the extension."""
    page = list_skills(caller, asked)
    resources = [
        {"uri": entry["uri"], "mimeType": _TYPES["md"]}
        | {field: entry["frontmatter"][field] for field in ("name", "description")}
        for entry in page.pop("skills")
    ]
    return {"resources": resources, **page}


def get_skill(caller: Caller, asked: Resource) -> dict[str, Any]:
    name, path = _split(asked.uri)
    if path != SKILL_FILE:
        raise _unknown()
    return {"skill": _entry(find(caller, name))}


def read_resource(caller: Caller, asked: Resource) -> dict[str, Any]:
    name, path = _split(asked.uri)
    data = _bytes_of(found := find(caller, name), path)
    if path == SKILL_FILE and found.entry:
        caller.call.log["fetched"] = found.skill.path
    content = {"mimeType": "application/octet-stream", "blob": base64.b64encode(data).decode()}
    with suppress(UnicodeDecodeError):
        text = data.decode()
        # Text is escaped twice on its way out, and may then be longer than base64.
        if "\0" not in text and len(json.dumps(json.dumps(text))) < limits.RESPONSE_BYTES - 50_000:
            content = {"mimeType": _type_of(path) or "text/plain", "text": text}
    return {"contents": [{"uri": asked.uri, **content}]}


def _type_of(path: str) -> str | None:
    return _TYPES.get(path.rpartition(".")[2].lower())


def _bytes_of(offered: McpListEntry, path: str) -> bytes:
    if offered.entry is None:
        if path != SKILL_FILE:
            raise _unknown()
        return hosts.pointer(offered.summary)[1].encode()
    folder = SkillFolder(offered.skill, offered.skill.current)
    manifest = folder.manifest
    if path not in manifest.files:
        raise _unknown()
    if path == SKILL_FILE and manifest.host_header:
        return (
            manifest.host_header + folder.file(path).read_all_text()[manifest.body_start :]
        ).encode()
    return folder.file(path).read_bytes()


def read_directory(caller: Caller, asked: Resource) -> dict[str, Any]:
    name, path = _split(asked.uri)
    offered = find(caller, name)
    skill = offered.skill
    if offered.entry is None:
        children = None if path else [(SKILL_FILE, True)]
    else:
        listing = listings.of_skill(SkillFolder(skill, skill.current))
        nodes = listing.children.get(paths.join(skill.path, path))
        children = [(node.name, node.is_file) for node in nodes] if nodes else None
    if children is None:
        raise _unknown()
    resources = []
    for child, is_file in children:
        kind = _type_of(child) if is_file else "inode/directory"
        uri = hosts.uri(name, paths.join(path, child))
        resources.append({"uri": uri, "name": child, **({"mimeType": kind} if kind else {})})
    return {"resources": resources}


def _listing_rows(org: str, _asked: Listing) -> list[Key]:
    return change_marker_rows(org)


METHODS: dict[str, Action[Any, Any]] = {
    "skills/list": Action(list_skills, "read", rows=_listing_rows),
    "resources/list": Action(list_resources, "read", rows=_listing_rows),
    "skills/get": Action(get_skill, "read", rows=_rows),
    "resources/read": Action(read_resource, "read", rows=_rows),
    "resources/directory/read": Action(read_directory, "read", rows=_rows),
}
