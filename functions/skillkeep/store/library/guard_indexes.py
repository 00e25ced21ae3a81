"""The guard's indexes of a revision. They hold sealed words, so only the run worker reads them.

They can be built again, so they are neither backed up nor counted as storage, and they expire.
Nor does a run fail because one cannot be read or stored.
"""

from contextlib import suppress
from typing import IO

from skillkeep.errors import ignoring
from skillkeep.store.aws import bucket
from skillkeep.store.aws.table import Rows
from skillkeep.store.library import catalog
from skillkeep.store.library.catalog import Skill
from skillkeep.store.library.files import SkillFolder


def key_of(folder: SkillFolder, name: str) -> str:
    return f"guard/{folder.prefix.partition('/')[2]}.{name}"


def download(key: str, file: IO[bytes]) -> bool:
    """Fetches an index, or returns False and leaves the file empty. S3 may deny a missing key."""
    with suppress(bucket.DamagedError), ignoring("registry_unavailable"):
        bucket.download(key, file)
        return True
    file.seek(0)
    file.truncate()
    return False


def store(folder: SkillFolder, key: str, file: IO[bytes]) -> None:
    """Stores an index, and takes it back if the revision is gone: a purge may have missed it."""
    file.seek(0)
    with ignoring("registry_unavailable"):
        written = bucket.write(key, file)
        skill = Rows().get(catalog.skill_row(folder.skill.library, folder.skill.row), Skill)
        if not skill or skill.removed or skill.first_revision > folder.revision.number:
            bucket.delete_versions(written)
