"""Each kind of row in the table, with its owner and what a backup and an erasure do to it."""

import re
from typing import Literal, NamedTuple

from skillkeep.store.accounts.accounts import CONNECTION_ID, ORG_NAME
from skillkeep.store.aws.table import Key


class Kind(NamedTuple):
    # What the partition key has before its `#`, and a pattern for the start of the sort key.
    partition: str
    sort: str
    # What a message calls such rows.
    called: str
    # Where the key names the organisation or library that owns the row.
    owner: Literal["partition", "sort", "nobody"]
    # A restore makes anew what is `derived`, and nothing needs what is `passing`.
    backup: Literal["copied", "with files", "if ended", "settled", "derived", "passing"]
    # What is `last` goes with the organisation's own row, and what is `moved` outlasts that.
    erasure: Literal["deleted", "last", "moved", "none"] = "deleted"


# The first that fits counts, and an erasure goes in this order.
KINDS = (
    # It is bound to its stack's URL, and would come back with tokens that are spent.
    Kind("key", rf"{CONNECTION_ID}$", "connections", "partition", "passing"),
    Kind("key", "", "keys besides the operator's", "partition", "copied"),
    Kind("job", "", "jobs", "partition", "passing"),
    Kind("run", "", "runs", "partition", "if ended"),
    Kind("conversation", "id#", "runs", "partition", "if ended"),
    Kind("conversation", "at#", "runs", "partition", "derived"),
    Kind("quota", "open#", "runs", "partition", "passing"),
    Kind("quota", "upload#", "uploads", "partition", "passing"),
    Kind("quota", "", "quotas", "partition", "settled"),
    Kind("history", "", "runs", "partition", "copied"),
    Kind("exposure", "", "counts of exposure", "partition", "copied"),
    Kind("feedback", "", "feedback", "partition", "copied"),
    Kind("connector", "", "connectors", "partition", "copied"),
    Kind("skill", "", "skills", "partition", "with files"),
    # A skill's pointer brings those that belong to it.
    Kind("revision", "", "skills", "partition", "derived"),
    Kind("listed", "", "skills", "partition", "derived"),
    Kind("offered", "", "skills", "partition", "derived"),
    Kind("queued", "", "skills", "partition", "derived"),
    Kind("folder", "", "skills", "partition", "derived"),
    Kind("data", "", "documents", "partition", "with files"),
    # A backup has no files of what was removed.
    Kind(
        "stamp",
        "removed-(skill|document)#|sweep$|archive-purge$",
        "removals",
        "partition",
        "passing",
    ),
    Kind("stamp", "(skills|data|documents|bytes)$", "counts", "partition", "derived"),
    Kind("stamp", "(index|skill-index)$", "search indexes", "partition", "derived"),
    Kind("stamp", "jobs$", "jobs", "partition", "copied"),
    Kind("usage", "", "usage", "partition", "copied", "moved"),
    Kind("org", "", "other organisations", "partition", "copied", "last"),
    Kind("orgs", "", "other organisations", "sort", "copied", "last"),
    Kind("restore", "", "an unfinished restore", "nobody", "passing", "none"),
)


def kind_of(key: Key) -> Kind:
    """Returns a row's kind. One that a later release has added is copied as it is."""
    partition = key[0].partition("#")[0]
    fitting = (one for one in KINDS if one.partition == partition and re.match(one.sort, key[1]))
    return next(fitting, Kind(partition, "", f"{partition} rows", "nobody", "copied", "none"))


def org_of(key: Key) -> str | None:
    """Returns the organisation that owns the row, if one does."""
    names = {"partition": key[0].partition("#")[2], "sort": key[1], "nobody": ""}
    name = names[kind_of(key).owner]
    return name if re.fullmatch(ORG_NAME, name) else None
