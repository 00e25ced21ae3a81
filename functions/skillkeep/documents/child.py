"""The program that `ReaderProcess` starts. Requests and answers are lines of JSON.

Running out of memory ends it, and its parent then says why.
"""

import gc
import json
import os
import pkgutil
import resource
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

from skillkeep.documents.extraction import Reader, extract, load_reader
from skillkeep.documents.result import Source
from skillkeep.tables import writing
from skillkeep.tables.grid import is_delimited


def main() -> None:
    memory = int(sys.argv[1])
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    with suppress(ValueError, OSError):  # A host may refuse a limit, as macOS does the next.
        # A core dump would hold the document.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    # Markup may nest 2,048 deep.
    sys.setrecursionlimit(10_000)
    # Readers make millions of small objects and hardly a cycle, so collecting often is wasted.
    gc.set_threshold(100_000)
    last_read = Source(b"")
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if "tablesFile" in request:
            _write_tables(request, last_read)
            last_read.tables.clear()
        else:
            last_read = _read(request)


def _write_tables(request: dict[str, Any], last_read: Source) -> None:
    _begin_page(0)
    if is_delimited(request["path"]):
        text = sys.stdin.buffer.read(request["size"]).decode()
        writing.write_delimited(request["tablesFile"], text)
    else:
        writing.write(request["tablesFile"], last_read.tables)
    _send({"written": True})


def _read(request: dict[str, Any]) -> Source:
    # Loaded first, so that a missing library is not blamed on the document.
    if name := request.get("reader"):
        named = pkgutil.resolve_name(f"skillkeep.documents.{name}")
        reader: Reader = partial(named, **request["arguments"])
    else:
        reader = load_reader(request["path"])
    _begin_page(0)
    source = Source(sys.stdin.buffer.read(request["size"]), request["skippedPages"], _begin_page)
    _send(vars(extract(reader, source)))
    return Source(b"", tables=source.tables)


def _begin_page(number: int) -> None:
    _send({"page": number})


def _send(message: dict[str, Any]) -> None:
    sys.stdout.buffer.writelines([json.dumps(message, ensure_ascii=False).encode(), b"\n"])
    sys.stdout.buffer.flush()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot end its child."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    main()
