"""Resolves and unpacks wheels with uv, so that none of their code runs.

It is uv and not pip, because pip fetches and builds whatever URL a wheel's metadata names. What uv
says is never passed on, since it may hold the index's address.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from uv import find_uv_bin

from skillkeep import deadline, limits
from skillkeep.skills import requirements, sandbox_contents

_INHERITED = re.compile(
    r"(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|LD_LIBRARY_PATH|PATH|SYSTEMROOT", re.IGNORECASE
)
_LOOK_EVERY_SECONDS = 0.2
_TOO_LARGE = f"the skill's libraries would pass the limit of {limits.LIBRARY_BYTES >> 20} MiB"
_BY_URL = re.compile(r"Package `([\w.-]+)` was included as a URL dependency")
_NO_ANSWER = re.compile(r"error sending request|timed out|[Rr]equest failed after")


class NotHadError(Exception):
    """The message goes on from "It cannot be had:"."""


class Wheels:
    """Fetches into a scratch folder, for so many seconds. Afterwards `unpacked` has the files."""

    def __init__(
        self, scratch: Path, index: Mapping[str, str], preferred: Mapping[str, str], seconds: float
    ) -> None:
        self.unpacked = scratch / "unpacked"
        self._scratch = scratch
        self._cache = scratch / "cache"
        self._preferred = preferred
        self._ends_at = time.monotonic() + seconds
        self._environment = {
            **{name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)},
            **dict.fromkeys(("HOME", "TMPDIR"), str(scratch)),
            **{"UV_HTTP_RETRIES": "2", **index},
        }
        # Why any further try would fail too.
        self._hopeless = ""
        # What `unpacked` holds, and all that was chosen with it.
        self.own: dict[str, str] = {}
        self.chosen: dict[str, str] = {}

    def take_what_can_be_had(self, wanted: list[str]) -> dict[str, str]:
        """Fetches all that fit together, the first ones first. Returns why each other failed."""
        kept: list[str] = []
        missing: dict[str, str] = {}

        def take(some: list[str]) -> None:
            try:
                self._fetch([*kept, *some])
                kept.extend(some)
            except NotHadError as error:
                if len(some) == 1:
                    missing[some[0]] = str(error)
                else:
                    take(some[: len(some) // 2])
                    take(some[len(some) // 2 :])

        take(sorted(wanted, key=requirements.is_in_the_sandbox))
        return {
            one: why
            for one, why in missing.items()
            if not requirements.is_in_the_sandbox(one) or requirements.name_in(one) in self.own
        }

    def _fetch(self, wanted: list[str]) -> None:
        if self._hopeless:
            raise NotHadError(self._hopeless)
        chosen, sizes = self._resolve(wanted)
        own = dict(sorted(chosen.items() - sandbox_contents.VERSIONS.items()))
        if sum(sizes[name] for name in own) > limits.LIBRARY_BYTES:
            raise NotHadError(_TOO_LARGE)
        if own != self.own:
            self._unpack(own)
        self.own, self.chosen = own, chosen

    def _resolve(self, wanted: list[str]) -> tuple[dict[str, str], dict[str, int]]:
        """Returns the versions, and each one's packed size, which is 0 if the index gives none."""
        (asked := self._scratch / "wanted.txt").write_text("\n".join(wanted))
        # uv prefers the versions that its output file has already.
        (pins := self._scratch / "pins.txt").write_text(_as_pins(self._preferred))
        self._uv("compile", asked.name, "-o", pins.name)
        (lock := self._scratch / "pylock.toml").unlink(missing_ok=True)
        self._uv("compile", pins.name, "--no-deps", "-o", lock.name)
        packages = tomllib.loads(lock.read_text(encoding="utf-8")).get("packages", [])
        return {one["name"]: one["version"] for one in packages}, {
            one["name"]: min((wheel.get("size", 0) for wheel in one.get("wheels", ())), default=0)
            for one in packages
        }

    def _unpack(self, own: Mapping[str, str]) -> None:
        (pins := self._scratch / "own.txt").write_text(_as_pins(own))
        (trial := self._scratch / "trial").mkdir()
        try:
            options = ["--no-deps", "--no-installer-metadata", "--link-mode", "hardlink"]
            self._uv("install", "-r", pins.name, "--target", trial.name, *options)
            if _size_of(trial) > limits.LIBRARY_BYTES:
                raise NotHadError(_TOO_LARGE)
        except NotHadError:
            for folder in (trial, self._cache):
                shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(self.unpacked, ignore_errors=True)
        trial.rename(self.unpacked)

    def _uv(self, *arguments: str) -> None:
        command = [find_uv_bin(), "pip", *arguments, "--only-binary", ":all:", "--quiet"]
        command += ["--no-config", "--cache-dir", self._cache.name, "--python", sys.executable]
        if "AWS_LAMBDA_FUNCTION_NAME" in os.environ:
            # The image's C library is newer than that of Lambda's own Python.
            command += ["--python-platform", f"{platform.machine()}-manylinux_2_40"]
        with (
            TemporaryFile() as said,
            subprocess.Popen(
                command,
                cwd=self._scratch,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=said,
            ) as process,
        ):
            try:
                self._watch(process)
            finally:
                process.kill()
            if process.returncode:
                said.seek(0)
                raise self._failure(" ".join(said.read(2**16).decode(errors="replace").split()))

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        """Waits for uv, which unpacks into its cache as it downloads."""
        while process.poll() is None:
            deadline.check()
            if time.monotonic() > self._ends_at:
                self._hopeless = "time ran out, so publish it again"
                raise NotHadError(self._hopeless)
            # The cache also holds the index's pages, and versions that an earlier try chose.
            if _size_of(self._cache) > 1.25 * limits.LIBRARY_BYTES:
                shutil.rmtree(self._cache, ignore_errors=True)
                raise NotHadError(_TOO_LARGE)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_LOOK_EVERY_SECONDS)

    def _failure(self, said: str) -> NotHadError:
        if by_url := _BY_URL.search(said):
            return NotHadError(f"it needs `{by_url[1][:100]}` from a URL, which is refused")
        if "No solution found" in said:
            return NotHadError(
                f"the index has no wheel of it, or of something that it needs, that fits "
                f"{sandbox_contents.python_and_machine()} and the other requirements"
            )
        if _NO_ANSWER.search(said):
            self._hopeless = "the index did not answer, so publish it again"
        return NotHadError(self._hopeless or "it could not be downloaded or unpacked")


def _as_pins(versions: Mapping[str, str]) -> str:
    return "".join(f"{name}=={version}\n" for name, version in versions.items())


def _size_of(folder: Path) -> int:
    size = 0
    for above, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # uv has just moved it.
                size += os.lstat(os.path.join(above, name)).st_size
    return size
