"""The sandbox function on this machine: its handler, under bubblewrap, apart for each tenant."""

import json
import os
import random
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillkeep import limits
from skillkeep.skills.sandbox_contents import PROGRAMS
from skillkeep_cli import output
from skillkeep_cli.client import CommandError
from skillkeep_cli.dev_server import template
from skillkeep_cli.dev_server.sandbox_environment import Environment

if TYPE_CHECKING:
    from skillkeep_cli.dev_server.sandbox_libraries import Libraries

RESOURCE = "SandboxFunction"
_RUNTIME = Path(__file__).with_name("sandbox_runtime.py")
_SYSTEM: tuple[str, ...] = (
    "/usr",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
)
# What LibreOffice and the fonts keep outside /usr.
_SYSTEM += ("/etc/libreoffice", "/var/lib/libreoffice", "/etc/fonts", "/var/cache/fontconfig")
# As the handler gives it to scripts.
_PATH = "/usr/local/bin:/usr/bin:/bin"
# An environment's files are in memory, so it does not wait long for its tenant's next call.
_IDLE_SECONDS = 120
_MOST_IDLE = 32
# The handler stops a script at fewer. This holds until it looks.
_PROCESSES = 256
# Ids that no account has.
_STRANGERS = range(2**30, 2**31 - 2**20)


class Sandbox:
    def __init__(self, bubblewrap: str | None) -> None:
        from skillkeep_cli.dev_server import sandbox_libraries  # Windows cannot import it.

        # Without bubblewrap, scripts have all the user's rights.
        self._bubblewrap = bubblewrap
        self._code = sandbox_libraries.CODE
        self._function = template.properties(RESOURCE)
        self._busy: set[Environment] = set()
        # By tenant, the longest idle first, each with the timer that ends it.
        self._idle: dict[str, tuple[Environment, threading.Timer]] = {}
        self._lock = threading.Lock()
        self.libraries: Libraries = sandbox_libraries.Libraries()

    def invoke(
        self, payload: bytes, tenant: str, is_abandoned: Callable[[], bool] = lambda: False
    ) -> bytes | None:
        """Runs the handler. Returns None if it failed, or was ended because nobody waits for it."""
        if _may_need_libraries(json.loads(payload)) and not self.prepare():
            return None
        environment = self._take(tenant) or Environment(self._command())
        self._busy.add(environment)
        answer = environment.ask(payload, self._function["Timeout"], is_abandoned)
        self._busy.discard(environment)
        if answer is None or is_abandoned():
            environment.close()
        else:
            self._keep(tenant, environment)
        return answer

    def _take(self, tenant: str) -> Environment | None:
        with self._lock:
            if tenant not in self._idle:
                return None
            environment, timer = self._idle.pop(tenant)
        timer.cancel()
        return environment

    def _keep(self, tenant: str, environment: Environment) -> None:
        timer = threading.Timer(_IDLE_SECONDS, self.forget, [tenant])
        timer.daemon = True
        with self._lock:
            is_kept = self._idle.setdefault(tenant, (environment, timer))[0] is environment
            surplus = list(self._idle)[:-_MOST_IDLE]
        if is_kept:
            timer.start()
        else:
            environment.close()
        for oldest in surplus:
            self.forget(oldest)

    def forget(self, tenant: str) -> None:
        """Ends a tenant's idle environment, as Lambda may at any time."""
        if environment := self._take(tenant):
            environment.close()

    def prepare(self) -> bool:
        try:
            self.libraries.install()
        except CommandError as error:
            output.warn(str(error))
            return False
        return True

    def why_it_fails(self) -> str | None:
        ping = subprocess.run(
            self._command(), input=b'{"task": "ping"}', capture_output=True, env={}, timeout=30
        )
        said = ping.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return None if ping.stdout == b"{}\n" else said or "it gave no answer"

    def close(self) -> None:
        self.libraries.close()
        for environment in list(self._busy):
            environment.stop()
        for tenant in list(self._idle):
            self.forget(tenant)

    def _command(self) -> list[str]:
        if self._bubblewrap is None:
            python = [str(self.libraries.python), "-IB", str(_RUNTIME)]
            return [*python, str(self._code), "", ""]
        # No limit on processes holds for root, so there the runtime becomes a user of its own.
        user = str(random.choice(_STRANGERS)) if os.geteuid() == 0 else ""
        rights = "--cap-add CAP_SETUID --cap-add CAP_SETGID" if user else "--unshare-user"
        own_python = [f"{sys.base_prefix}/{name}" for name in ("bin", "lib", "lib64")]
        mounts = {path: path for path in (*_SYSTEM, *own_python)} | {
            "/opt/python": str(self.libraries.folder),
            "/var/task": str(self._code),
            "/var/runtime.py": str(_RUNTIME),
        }
        disk = self._function["EphemeralStorage"]["Size"] * limits.MIB
        return [
            self._bubblewrap,
            *["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"],
            *["--hostname", "sandbox", "--setenv", "SANDBOX_OWNS_MACHINE", "1"],
            *f"--die-with-parent --new-session --cap-drop ALL {rights}".split(),
            *f"--proc /proc --dev /dev --perms 1777 --size {disk} --tmpfs /tmp".split(),
            *(word for inside, source in mounts.items() for word in _read_only(source, inside)),
            *["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/tmp"],
            *["/opt/python/bin/python", "-IB", "/var/runtime.py", "/var/task"],
            *(user, str(_PROCESSES)),
        ]


def missing_programs() -> list[str]:
    """Lists the programs that the image has and this machine lacks."""
    return [name for name in PROGRAMS if not shutil.which(name, path=_PATH)]


def _may_need_libraries(event: dict[str, Any]) -> bool:
    # Code that imports nothing needs none, so `doctor` does not wait for a download.
    return "script" in event or "import" in event.get("code", "")


def _read_only(source: str, inside: str) -> list[str]:
    # Bubblewrap would make the folders above it for their owner alone.
    return ["--dir", os.path.dirname(inside), "--ro-bind-try", source, inside]


def find(*, may_be_unsafe: bool) -> tuple[Sandbox | None, str]:
    """Returns a sandbox that has been tried, or None, and what to tell the user of it."""
    if os.name != "posix":
        return None, "off: they need Linux"
    why: str | None = "bubblewrap is not installed"
    try:
        if bubblewrap := shutil.which("bwrap"):
            sandbox = Sandbox(bubblewrap)
            why = sandbox.why_it_fails()
            if why is None:
                return sandbox, "on, under bubblewrap"
            why = f"bubblewrap does not work here ({why})"
        if may_be_unsafe:
            return Sandbox(None), f"on with NO SANDBOX, so with your files and network: {why}"
    except (OSError, subprocess.SubprocessError) as error:
        return None, f"off: {error}"
    return None, f"off: {why}. --unsafe-scripts runs them with no sandbox"
