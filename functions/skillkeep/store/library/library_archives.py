"""The archives of skills' own libraries. One serves all of a library's revisions that name it.

Any skill may come to use an archive while another's purge deletes it. So a purge lists the
versions, rewrites the library's mark, and only then reads which archives are in use. A publisher
reads that mark first, and commits only if it is unchanged.
"""

from skillkeep.store.aws.table import Key


def area_of(library: str) -> str:
    # No skill's name begins with a dot.
    return f"sealed/{library}/.libraries/"


def key_of(library: str, sha256: str) -> str:
    return area_of(library) + sha256


def purge_mark_row(library: str) -> Key:
    return f"stamp#{library}", "archive-purge"
