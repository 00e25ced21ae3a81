"""Reads documents in another process, which can be ended when one takes too long.

It uses plain pipes, because `multiprocessing` needs /dev/shm and Lambda has none.
"""

import json
import subprocess
import time
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from typing import Any

from skillkeep import deadline, limits, settings
from skillkeep.documents.extraction import kind_of, plain_text
from skillkeep.documents.result import Reading
from skillkeep.processes import start_python
from skillkeep.tables.grid import is_delimited, is_table
from skillkeep.threads import in_background

_NO_TABLES = "Preparing it for query_table takes too much time or memory, or fails. Split it."

_PARENTS_BYTES = 600 * limits.MIB

_Message = dict[str, Any]


class ReaderProcess:
    """For one thread at a time. The child starts when it is first needed, and is used again."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        # The page in hand and when it was begun. Page 0 is all that is not a page.
        self._position: tuple[int, float] | None = None

    def read(self, path: str, data: bytes, tables_file: str | None = None) -> Reading:
        """A spreadsheet's tables come second, so that a failure there leaves it its text."""
        end = time.monotonic() + limits.READING_SECONDS
        if kind_of(path):
            reading = self._read_text({"path": path}, data, end)
        else:
            reading = plain_text(data, path)
        if reading.text is None or not (tables_file and is_table(path)):
            return reading
        text = reading.text.encode() if is_delimited(path) else b""
        if self._try({"path": path, "tablesFile": tables_file}, text, end):
            return replace(reading, has_tables=True)
        return replace(reading, why_no_tables=_NO_TABLES, gave_up=True)

    def apply(self, reader: str, data: bytes, /, **arguments: Any) -> Reading:
        """Reads with another reader than the file's own, named as `module:function` in here."""
        end = time.monotonic() + limits.READING_SECONDS
        return self._read_text({"reader": reader, "arguments": arguments}, data, end)

    def _read_text(self, task: _Message, data: bytes, end: float) -> Reading:
        skipped_pages: list[int] = []
        while not (answer := self._try({**task, "skippedPages": skipped_pages}, data, end)):
            if time.monotonic() >= end:
                return _given_up(f"takes over {limits.READING_SECONDS} seconds")
            if self._position is None:
                raise RuntimeError("The reader process did not start.")
            page, _ = self._position
            if not page:
                megabytes = _memory_bytes() // limits.MIB
                return _given_up(f"takes over {megabytes:,} MiB of memory, or crashes the reader")
            skipped_pages.append(page)
        return replace(Reading(**answer), gave_up=bool(skipped_pages))

    def close(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            # Leaving the block closes the pipes and collects the process.
            with suppress(BrokenPipeError), child:
                pass

    def _try(self, request: _Message, data: bytes, end: float) -> _Message | None:
        """None if the child died or had to be ended."""
        deadline.check()
        if self._child and self._child.poll() is not None:
            self.close()
        memory = str(_memory_bytes())
        child = self._child = self._child or start_python("skillkeep.documents.child", memory)
        self._position = None
        line = json.dumps({**request, "size": len(data)})
        answer = in_background(lambda: self._ask(child, line, data))
        result = None
        try:
            while not wait([answer], timeout=0.05).done:
                deadline.check()
                if time.monotonic() >= end or self._is_stuck_on_a_page():
                    return None
            result = answer.result()
            return result
        finally:
            if result is None:
                child.kill()
                wait([answer])
                self.close()

    def _is_stuck_on_a_page(self) -> bool:
        page, since = self._position or (0, 0)
        return page > 0 and time.monotonic() - since > limits.PDF_PAGE_SECONDS

    def _ask(self, child: subprocess.Popen[bytes], request: str, data: bytes) -> _Message | None:
        assert child.stdin
        assert child.stdout
        with suppress(BrokenPipeError):
            child.stdin.writelines([request.encode(), b"\n", data])
            child.stdin.flush()
        while (line := child.stdout.readline()).endswith(b"\n"):
            message: _Message = json.loads(line)
            if "page" not in message:
                return message
            self._position = message["page"], time.monotonic()
        return None


def _memory_bytes() -> int:
    # Lambda would end the parent too.
    return int(min(limits.READING_BYTES, settings.memory_bytes() - _PARENTS_BYTES))


def _given_up(what: str) -> Reading:
    return Reading(None, f"Reading it {what}. Split it, or export it again.", gave_up=True)
