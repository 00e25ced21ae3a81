"""Brings a record that an earlier release stored up to today's shape, as it is read.

A field that only needs a default is not here. What takes a revision's files is in `old_revisions`.
"""

import json
from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]


def _org(org: Fields) -> Fields:
    """Adds `shared`. Each organisation once got every shared skill."""
    return {"shared": ["/shared"], **org}


def _connection(connection: Fields) -> Fields:
    who = connection.get("label", "").partition(", in ")[0]
    return {"grant": connection.get("voucher"), "who": who, **connection}


def _run(run: Fields) -> Fields:
    """Upgrades a run that reserved nothing of the month, or stored only its folders' keys.

    Such a run kept its revision, so the folders are of that one. A run from before the list of
    conversations is a conversation of its own.
    """
    revision = run["revision"]["number"]
    work = [
        {"key": one, "revision": revision} if isinstance(one, str) else one
        for one in run.get("work", [])
    ]
    return {"counts_for_month": False, "conversation_id": run["id"], **run, "work": work}


def _past_revision(past: Fields) -> Fields:
    """Forgets `python: false` in the facts. It once stood for saying nothing."""
    if "python" not in past["revision"]:
        for source in ("given", "declared"):
            choices = (past.get("facts") or {}).get(source, {})
            choices["python"] = choices.get("python") or None
    return past


_BY_RECORD: dict[str, Callable[[Fields], Fields]] = {
    "Org": _org,
    "Connection": _connection,
    "Run": _run,
    "PastRevision": _past_revision,
}


def up_to_date(record: str, stored: str) -> str:
    """Upgrades a record's `stored` JSON. `record` is the name of its class."""
    upgrade = _BY_RECORD.get(record)
    return json.dumps(upgrade(json.loads(stored))) if upgrade else stored
