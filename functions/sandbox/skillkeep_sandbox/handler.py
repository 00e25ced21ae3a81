"""Runs one script or one piece of code, on files that are put and got in pieces.

This code is no barrier: a script can end it, or answer in its place. What surrounds the function
confines the script, and the caller checks the answer.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from skillkeep_sandbox import process, store
from skillkeep_sandbox.folders import Folders, TooMuchError

# The image has one, since making it is most of LibreOffice's first start.
_OFFICE_PROFILE = Path("/opt/libreoffice-profile")


def handler(event: dict[str, Any], _context: Any = None) -> dict[str, Any]:
    match event["task"]:
        case "put":
            for piece in event["pieces"]:
                store.put(piece)
        case "get":
            if lacking := store.lacking(digest for digest, _, _ in event["ranges"]):
                return {"lacking": lacking}
            return {"pieces": [store.get(*wanted) for wanted in event["ranges"]]}
        case "run":
            return _run(event)
        case "inspect":
            from skillkeep_sandbox import inspection  # A script's call should not wait for it.

            return inspection.inspect(event["addresses"])
    return {}


def _run(event: dict[str, Any]) -> dict[str, Any]:
    archives = [event["libraries"]] if event.get("libraries") else []
    needed = {*event["skill"].values(), *event["files"].values(), *archives}
    store.keep_only(needed)
    if lacking := store.lacking(needed):
        return {"lacking": lacking}
    libraries = list(map(store.unpacked, archives))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        top = Path(name)
        folders = Folders(top, event["skill"], event["files"])
        try:
            ended = _start(event, top, folders, libraries)
            reply = {"exitStatus": ended.status, "output": ended.output.replace(f"{top}/", "../")}
            return reply | ({"stopped": ended.stopped} if ended.stopped else folders.take_changes())
        except TooMuchError:
            return reply | {"stopped": "files"}
        finally:
            folders.put_back()


def _start(
    event: dict[str, Any], top: Path, folders: Folders, libraries: list[Path]
) -> process.Ended:
    (home := top / "home").mkdir()
    if _OFFICE_PROFILE.exists():
        shutil.copytree(_OFFICE_PROFILE, home / ".config/libreoffice")
    if "code" in event:
        (program := top / "main.py").write_text(event["code"], encoding="utf-8")
        importable = [*libraries, folders.work, folders.skill]
    else:
        # Never the work folder: a caller's file would then run beside the sealed ones.
        program = folders.skill / event["script"]
        importable = [program.parent, folders.skill, *libraries]
    (stdin := top / "stdin").write_text(event["stdin"], encoding="utf-8")
    interpreter = sys.executable if event["interpreter"] == "python" else event["interpreter"]
    command = [interpreter, str(program), *event["args"]]
    environment = _environment(folders.skill, home, importable)
    return process.run(command, folders.work, environment, stdin, event["seconds"])


def _environment(skill: Path, home: Path, importable: list[Path]) -> dict[str, str]:
    return {
        "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
        "HOME": str(home),
        "TMPDIR": str(home),
        # The user has no name here, which Python's getpass and LibreOffice would ask for.
        "USER": "sandbox",
        "UserInstallation": (home / ".config/libreoffice/4").as_uri(),
        "LANG": "C.UTF-8",
        "SKILL_DIR": str(skill),
        "CLAUDE_SKILL_DIR": str(skill),
        "PYTHONPATH": os.pathsep.join(map(str, importable)),
        "PYTHONSAFEPATH": "1",
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "MPLBACKEND": "Agg",
        # Each thread reserves memory, which counts against the limit.
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        # Or each import of scikit-learn warns that there is no /dev/shm.
        "JOBLIB_MULTIPROCESSING": "0",
    }
