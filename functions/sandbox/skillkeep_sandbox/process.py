"""Runs a command within the limits, and ends every process that it started."""

import os
import re
import resource
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_MIB = 1024 * 1024
MEMORY_BYTES = 2048 * _MIB
DISK_BYTES = 4096 * _MIB
DISK_FILES = 50_000
PROCESSES = 64
PRINTED_BYTES = 16 * _MIB
# Of the start and of the end. The caller shows fewer characters than these can hold.
_KEPT_BYTES = 100_000
_LOOK_EVERY_SECONDS = 0.05
# Lambda lets no process adopt orphans, so one that leaves its parent is found below the first.
# That is safe only where nothing else starts processes, which the image and bubblewrap state.
_OWNS_MACHINE = os.environ.get("SANDBOX_OWNS_MACHINE") == "1"
# The kernel refuses a request past a limit without telling us, so the last words of the program
# that fails on it are the only sign.
_REFUSALS = {
    "memory": r"MemoryError\b|std::bad_alloc|(?i:cannot allocate|out of memory|memory exhausted)",
    "disk": "File too large|No space left on device",
    "processes": "can't start new thread",
}


class Ended(NamedTuple):
    # Negative for a signal.
    status: int
    output: str
    # The limit that it reached.
    stopped: str | None


class _Output:
    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._start = self._end = b""
        self.size = 0
        self.is_closed = False

    def read(self, patience: float) -> bool:
        """Waits so many seconds at most for more output, and says whether any came."""
        if not select.select([self._pipe], [], [], patience)[0]:
            return False
        data = os.read(self._pipe, 65_536)
        self.size += len(data)
        self.is_closed = not data
        room = _KEPT_BYTES - len(self._start)
        self._start += data[:room]
        self._end = (self._end + data[room:])[-_KEPT_BYTES:]
        return bool(data)

    @property
    def text(self) -> str:
        return (self._start + self._end).decode(errors="replace")


def run(
    command: list[str], folder: Path, environment: dict[str, str], stdin: Path, seconds: float
) -> Ended:
    others = set(_processes(set()))
    with stdin.open("rb") as given:
        child = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=_limit_this_process,
        )
    assert child.stdout
    with child.stdout:
        output = _Output(child.stdout.fileno())
        try:
            stopped = _watch(child, output, folder.parent, seconds, others)
        finally:
            _end_all(child, others)
        while output.size <= PRINTED_BYTES and output.read(0):
            pass
    status, text = child.returncode, output.text
    return Ended(status, text, stopped or _limit_failed_on(status, text))


def _limit_failed_on(status: int, output: str) -> str | None:
    if status == -signal.SIGKILL:  # As the kernel ends a process when memory runs out.
        return "memory"
    if status == -signal.SIGXFSZ:
        return "disk"
    last_line = output.rstrip().rpartition("\n")[2] if status else ""
    return next((limit for limit, said in _REFUSALS.items() if re.search(said, last_line)), None)


def _limit_this_process() -> None:
    limits = {
        # Not the address space, of which Node and LibreOffice reserve far more than they use.
        resource.RLIMIT_DATA: MEMORY_BYTES,
        resource.RLIMIT_FSIZE: DISK_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        with suppress(ValueError, OSError):  # A lower limit holds already, or the host refuses it.
            resource.setrlimit(kind, (most, most))


def _watch(
    child: subprocess.Popen[bytes], output: _Output, folder: Path, seconds: float, others: set[int]
) -> str | None:
    """Reads the output until the command ends or reaches a limit. Returns that limit."""
    disk = os.statvfs(folder.parent)
    began = looked = time.monotonic()
    peak = 0
    while child.poll() is None:
        if output.is_closed:
            time.sleep(0.001)
        else:
            output.read(_LOOK_EVERY_SECONDS)
        if output.size > PRINTED_BYTES:
            return "output"
        if (now := time.monotonic()) > began + seconds:
            return "time"
        if now > looked + _LOOK_EVERY_SECONDS:
            looked, processes = now, _processes(others)
            peak = max(peak, sum(processes.values()))
            if limit := _limit_reached(disk, os.statvfs(folder.parent), processes):
                return limit
    # Compiled code that is refused memory often just crashes. A shell adds 128 to the signal.
    if abs(child.returncode) % 128 == signal.SIGSEGV and peak > 0.75 * MEMORY_BYTES:
        return "memory"
    return _limit_reached(disk, os.statvfs(folder.parent), _processes(others))


def _limit_reached(
    before: os.statvfs_result, now: os.statvfs_result, processes: dict[int, int]
) -> str | None:
    # One that has ended is listed until the call is over, but has no memory.
    if sum(map(bool, processes.values())) > PROCESSES:
        return "processes"
    if sum(processes.values()) > MEMORY_BYTES:
        return "memory"
    written = (before.f_bfree - now.f_bfree) * now.f_frsize
    return "disk" if written >= DISK_BYTES or before.f_ffree - now.f_ffree > DISK_FILES else None


def _processes(others: set[int]) -> dict[int, int]:
    """Returns each process's bytes in memory, by its id. Without /proc it finds none."""
    children: dict[int, dict[int, int]] = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            fields = (path / "stat").read_bytes().rpartition(b")")[2].split()
            size = int(fields[21]) * resource.getpagesize()
            children.setdefault(int(fields[1]), {})[int(path.name)] = size
    found: dict[int, int] = {}
    waiting = [1 if _OWNS_MACHINE else os.getpid()]
    while waiting:
        own = children.pop(waiting.pop(), {})
        found |= own
        waiting += own
    return {pid: size for pid, size in found.items() if pid not in others}


def _end_all(child: subprocess.Popen[bytes], others: set[int]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    give_up = time.monotonic() + 3
    # One without memory has ended, and it may be for the first process to collect.
    while any((left := _processes(others)).values()) and time.monotonic() < give_up:
        for pid in left:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
