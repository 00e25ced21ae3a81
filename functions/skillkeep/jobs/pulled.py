"""Keeps a publish from a pulled folder from undoing what others have done since."""

from typing import Any

from skillkeep.errors import ApiError
from skillkeep.skills.manifest import Manifest
from skillkeep.skills.options import PulledFolder
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog
from skillkeep.store.library.catalog import PastRevision, Skill
from skillkeep.text import paths


def require_nothing_newer(old: Skill | None, folder: PulledFolder | None) -> None:
    if old is None or old.is_unreleased or folder is None or folder.force:
        return
    now = old.current
    state = f"it is at revision {now.number}, by {now.publisher or now.published_by}"
    if _has_changed(old, folder):
        pulled = folder.skills[old.uuid()].revision
        why = f"You pulled revision {pulled}, and {'it has been removed' if old.removed else state}"
    elif not old.removed and _was_missed(old, folder):
        why = f"You never pulled the skill of this name, and {state}"
    else:
        return
    raise ApiError("conflict", f"{why}.", hint="pull_or_force")


def is_spared(skill: Skill, folder: PulledFolder | None) -> bool:
    """Says whether --prune must keep it. Skills pulled by name are a choice, so others do go."""
    if folder is None or folder.force:
        return False
    is_unseen = bool(folder.collections) and skill.uuid() not in folder.skills
    is_withdrawn = skill.uuid() in folder.skills and folder.skills[skill.uuid()].withdrawn
    return is_unseen or is_withdrawn or _has_changed(skill, folder)


def for_the_lock(
    old: Skill | None, new: Skill, manifest: Manifest, folder: PulledFolder
) -> dict[str, Any] | None:
    """Returns a lock entry like `skill_files`, or None if the folder follows another server."""
    if new.uuid() in folder.skills and not (old and _is_from_here(old, folder)):
        return None
    files = {} if new.current.sealed else manifest.files
    return {
        "path": new.path,
        "uuid": new.uuid(),
        "revision": new.current.number,
        "publishedAt": new.current.published_at,
        "files": [{"path": path, "sha256": facts.sha256} for path, facts in files.items()],
    }


def _has_changed(skill: Skill, folder: PulledFolder) -> bool:
    pulled = folder.skills.get(skill.uuid())
    if pulled is None or (pulled.revision == skill.current.number and not skill.removed):
        return False
    return _is_from_here(skill, folder)


def _was_missed(skill: Skill, folder: PulledFolder) -> bool:
    is_followed = "/" in folder.collections or paths.is_within_any(skill.path, folder.collections)
    return is_followed and skill.uuid() not in folder.skills


def _is_from_here(skill: Skill, folder: PulledFolder) -> bool:
    pulled = folder.skills[skill.uuid()]
    past = Rows().get(catalog.revision_row(skill.library, skill.row, pulled.revision), PastRevision)
    if past is None:
        return pulled.revision <= skill.last_revision
    return past.revision.published_at == pulled.published_at
