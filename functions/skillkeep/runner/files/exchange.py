"""Runs a command in the sandbox, and carries its files there and back.

The sandbox has no way out, so files travel in the calls themselves, in pieces that fit one. A call
names its files by digest, and only those that the sandbox lacks are sent.
"""

import base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import file_digest, sha256
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated, Any, Literal, NamedTuple, Protocol

from pydantic import Base64Bytes, Field, TypeAdapter

from skillkeep import limits
from skillkeep.runner.files import sandbox
from skillkeep.runner.files.sandbox import PATIENCE_SECONDS, BrokenReplyError, Reply
from skillkeep.threads import side_by_side

Limit = Literal["time", "memory", "disk", "processes", "output", "files"]
_Names = Annotated[list[str], Field(max_length=limits.WORK_FILES)]
# In base64, and with their digests, these fit one call.
_BATCH_BYTES = 4 * limits.MIB
_BATCH_PIECES = 500
# The first only learns what is lacking. The others allow for environments that are lost.
_TRIES = 6


class Source(Protocol):
    @property
    def sha256(self) -> str: ...
    @property
    def size(self) -> int: ...
    def read(self, first: int, end: int, /) -> bytes: ...


class Mounted(NamedTuple):
    sha256: str
    size: int
    read: Callable[[int, int], bytes]


def in_memory(data: bytes) -> Mounted:
    return Mounted(sha256(data).hexdigest(), len(data), lambda first, end: data[first:end])


# Takes a file that a command made, with its digest and its size.
Sink = Callable[[str, int, IO[bytes]], object]


@dataclass(frozen=True)
class Mounts:
    work: Mapping[str, Source] = field(default_factory=dict)
    skill: Mapping[str, Source] = field(default_factory=dict)
    # A tar archive of what the command may import.
    libraries: Source | None = None


class ForgetfulError(Exception):
    """At every try, the sandbox lost files or gave wrong ones."""


class Made(Reply):
    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    size: Annotated[int, Field(ge=0)]


class Ended(Reply):
    exit_status: Annotated[int, Field(ge=-255, le=255)]
    output: str
    stopped: Limit | None = None
    changed: Annotated[dict[str, Made], Field(max_length=limits.WORK_FILES)] = {}
    removed: _Names = []
    left_out: _Names = []


class _Lacking(Reply):
    lacking: list[str]


class _Pieces(Reply):
    pieces: list[Base64Bytes]


_RUN_REPLY: TypeAdapter[Ended | _Lacking] = TypeAdapter(Ended | _Lacking)
_GET_REPLY: TypeAdapter[_Pieces | _Lacking] = TypeAdapter(_Pieces | _Lacking)


class _Range(NamedTuple):
    digest: str
    offset: int
    length: int


def run(
    command: Mapping[str, Any],
    mounts: Mounts,
    tenant: str,
    sink: Sink,
    seconds: Callable[[], float],
) -> Ended:
    """Returns how the command ended, once the sink has all new content that it made.

    A command changes nothing but its files, so it is run again if they are lost on their way back.
    """
    libraries = [mounts.libraries] if mounts.libraries else []
    sources = {
        one.sha256: one for one in (*mounts.work.values(), *mounts.skill.values(), *libraries)
    }
    given = {one.sha256 for one in mounts.work.values()}
    event = {
        "task": "run",
        **command,
        "files": {name: one.sha256 for name, one in mounts.work.items()},
        "skill": {name: one.sha256 for name, one in mounts.skill.items()},
        "libraries": mounts.libraries and mounts.libraries.sha256,
    }
    for _ in range(_TRIES):
        allowed = seconds()
        asked = event | {"seconds": allowed}
        reply = sandbox.call(asked, tenant, _RUN_REPLY, allowed + PATIENCE_SECONDS)
        if isinstance(reply, _Lacking):
            lacking = sources.keys() & reply.lacking
            _send({digest: sources[digest] for digest in sorted(lacking)}, tenant)
            continue
        # Any other content must really come, or a digest would be a way to a file not given.
        new = [one for one in reply.changed.values() if one.digest not in given]
        if sum(one.size for one in new) > limits.WORK_BYTES:
            raise BrokenReplyError
        with suppress(ForgetfulError):
            _fetch({one.digest: one.size for one in new}, tenant, sink)
            return reply
    raise ForgetfulError


def _send(sources: Mapping[str, Source], tenant: str) -> None:
    def piece(wanted: _Range) -> dict[str, Any]:
        source, end = sources[wanted.digest], wanted.offset + wanted.length
        return {
            "digest": wanted.digest,
            "offset": wanted.offset,
            "data": base64.b64encode(source.read(wanted.offset, end)).decode(),
            "isLast": end == source.size,
        }

    for batch in _batches({digest: one.size for digest, one in sources.items()}):
        event = {"task": "put", "pieces": side_by_side(piece, batch)}
        sandbox.call(event, tenant, sandbox.NOTHING, PATIENCE_SECONDS)


def _fetch(sizes: Mapping[str, int], tenant: str, sink: Sink) -> None:
    arriving: dict[str, SpooledTemporaryFile[bytes]] = {}

    def hand_over(digest: str) -> None:
        with arriving.pop(digest) as file:
            file.seek(0)
            if file_digest(file, "sha256").hexdigest() != digest:
                raise ForgetfulError
            file.seek(0)
            sink(digest, sizes[digest], file)

    for batch in _batches(sizes):
        reply = sandbox.call({"task": "get", "ranges": batch}, tenant, _GET_REPLY, PATIENCE_SECONDS)
        lengths = [one.length for one in batch]
        if isinstance(reply, _Lacking) or list(map(len, reply.pieces)) != lengths:
            raise ForgetfulError
        for wanted, data in zip(batch, reply.pieces, strict=True):
            if not wanted.offset:
                arriving[wanted.digest] = SpooledTemporaryFile(_BATCH_BYTES)  # noqa: SIM115
            arriving[wanted.digest].write(data)
        side_by_side(hand_over, [one for one in arriving if arriving[one].tell() == sizes[one]])


def _batches(sizes: Mapping[str, int]) -> Iterator[list[_Range]]:
    """Cuts files into ranges, in their order, and groups those that fit one call."""
    batch: list[_Range] = []
    room = _BATCH_BYTES
    for digest, size in sizes.items():
        for offset in range(0, size or 1, _BATCH_BYTES):
            length = min(size - offset, _BATCH_BYTES)
            if length > room or len(batch) == _BATCH_PIECES:
                yield batch
                batch, room = [], _BATCH_BYTES
            batch.append(_Range(digest, offset, length))
            room -= length
    if batch:
        yield batch
