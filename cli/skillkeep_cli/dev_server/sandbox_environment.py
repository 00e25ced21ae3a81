"""One tenant's execution environment on this machine: a process that answers call after call."""

import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from skillkeep import limits
from skillkeep.threads import in_background

_LOOK_EVERY_SECONDS = 0.05


class Environment:
    def __init__(self, command: list[str]) -> None:
        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={},
                start_new_session=True,
            )

        # Bubblewrap ends with the thread that started it, and these threads never end.
        self._process = in_background(start).result()

    def ask(self, payload: bytes, seconds: float, is_abandoned: Callable[[], bool]) -> bytes | None:
        """Returns the handler's answer, or None if it failed or was ended."""
        process, answered = self._process, threading.Event()
        assert process.stdin
        assert process.stdout
        in_background(partial(self._watch, answered, time.monotonic() + seconds, is_abandoned))
        try:
            process.stdin.write(payload.replace(b"\n", b" ") + b"\n")
            process.stdin.flush()
            answer = process.stdout.readline(limits.SANDBOX_CALL_BYTES)
        except OSError:
            return None
        finally:
            answered.set()
        return answer if answer.endswith(b"\n") else None

    def _watch(
        self, answered: threading.Event, timeout: float, is_abandoned: Callable[[], bool]
    ) -> None:
        while not answered.wait(_LOOK_EVERY_SECONDS):
            if time.monotonic() > timeout:
                self._process.kill()
            elif is_abandoned():
                self.stop()

    def stop(self) -> None:
        self._process.terminate()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.stop()
