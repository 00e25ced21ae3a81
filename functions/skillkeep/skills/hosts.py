"""A skill as MCP hosts see it (SEP-2640). They are stricter than Skillkeep, and verify digests."""

import json
import re
import unicodedata
from collections.abc import Mapping
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from skillkeep.limits import KIB, MIB
from skillkeep.skills.manifest import Manifest
from skillkeep.skills.names import PLAIN_NAME, to_name
from skillkeep.skills.summary import SkillSummary
from skillkeep.text import uuids
from skillkeep.text.paths import SKILL_FILE

DESCRIPTION_LENGTH = 1_024
FILES = 512
TOTAL_BYTES = 16 * MIB
# One file must fit Lambda's answer as base64, and an entry must fit a DynamoDB item.
FILE_BYTES = 4 * MIB
ENTRY_BYTES = 200 * KIB

UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

MANUAL = "disable-model-invocation"
# Under `metadata`, it marks a SKILL.md that only stands in for a skill.
STUB = "skillkeep-stub"

POINTERS = {
    "server": (
        "This skill runs on the Skillkeep server, which keeps its instructions.\n\n"
        "Call its `run_skill` tool with `skill` set to `{name}` and `request` set to the user's "
        "request, in their own words and with the facts that it rests on. Relay the answer, with "
        "the links to its files. If it "
        "asks questions, put them to the user, and call `run_skill` again with `previousRunId`.\n"
    ),
    "local": (
        "This skill is too large to load as resources.\n\n"
        "Call the `get_skill` tool with `skill` set to `{name}`, and follow its instructions.\n"
    ),
}


def host_name(name: str, row: str) -> str:
    """Returns the name in ASCII, as hosts demand. If it changes, a row's hash finds it again."""
    if PLAIN_NAME.fullmatch(name):
        return name
    readable = to_name(unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()[:40])
    return f"{readable or 'skill'}-{row}"


def uri(name: str, path: str = SKILL_FILE) -> str:
    return f"skill://{name}/{quote(path)}"


def acceptable_fields(name: str, description: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    if len(description) > DESCRIPTION_LENGTH:
        description = description[: DESCRIPTION_LENGTH - 1] + "…"
    return {**fields, "name": name, "description": description}


def header(fields: Mapping[str, Any]) -> str:
    """Writes front matter whose keys and values are JSON, which every YAML parser reads alike."""
    lines = "".join(
        f"{_json(key) if not PLAIN_NAME.fullmatch(key) else key}: {_json(value)}\n"
        for key, value in fields.items()
    )
    return "---\n" + UNSAFE_IN_YAML.sub(lambda c: f"\\u{ord(c[0]):04x}", lines) + "---\n"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _resource(name: str, path: str, digest: str, size: int) -> dict[str, Any]:
    return {"uri": uri(name, path), "digest": f"sha256:{digest}", "size": size}


def _generated(name: str, text: str) -> dict[str, Any]:
    data = text.encode()
    return _resource(name, SKILL_FILE, sha256(data).hexdigest(), len(data))


def entry(fields: dict[str, Any], manifest: Manifest, body: str) -> dict[str, Any] | None:
    """Returns a local skill's entry in `skills/list`, or None if it is too large for hosts."""
    name = fields["name"]
    resources = [
        _generated(name, manifest.host_header + body)
        if path == SKILL_FILE and manifest.host_header
        else _resource(name, path, file.sha256, file.size)
        for path, file in manifest.files.items()
    ]
    sizes = [resource["size"] for resource in resources]
    listed = {"uri": uri(name), "frontmatter": fields, "resources": resources}
    fits = len(sizes) <= FILES and sum(sizes) <= TOTAL_BYTES and max(sizes) <= FILE_BYTES
    return listed if fits and len(json.dumps(listed)) <= ENTRY_BYTES else None


def is_manual(fields: Mapping[str, Any]) -> bool:
    return str(fields.get(MANUAL)).lower() in ("true", "yes", "on")


def is_stub(fields: Mapping[str, Any]) -> bool:
    return isinstance(metadata := fields.get("metadata"), dict) and STUB in metadata


def pointer(skill: SkillSummary) -> tuple[dict[str, Any], str]:
    """Returns the entry and SKILL.md that stand in for a skill whose files hosts do not get."""
    shown = host_name(skill["name"], uuids.split(skill["uuid"]).row)
    fields = acceptable_fields(shown, skill["description"], {})
    fields |= {"argument-hint": skill["argumentHint"][:200]} if "argumentHint" in skill else {}
    fields |= {MANUAL: True} if skill.get("disableModelInvocation") else {}
    fields |= {"metadata": {STUB: "true"}}
    text = header(fields) + "\n" + POINTERS[skill["mode"]].format(name=skill["name"])
    return {"uri": uri(shown), "frontmatter": fields, "resources": [_generated(shown, text)]}, text
