"""Which files differ between two revisions."""

from typing import Literal

from skillkeep.skills.manifest import Manifest, StoredFile

Difference = Literal["added", "changed", "removed"]


def between(old: Manifest | None, new: Manifest) -> dict[str, Difference]:
    before = old.files if old else {}
    return {
        path: "added" if path not in before else "changed" if path in new.files else "removed"
        for path in sorted(before.keys() | new.files.keys())
        if _identity(before.get(path)) != _identity(new.files.get(path))
    }


def _identity(facts: StoredFile | None) -> object:
    return facts and (facts.sha256, facts.executable)
