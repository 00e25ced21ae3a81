"""Lambda's runtime for the local sandbox: a line in is an event, and a line out its answer."""

import ctypes
import json
import os
import pkgutil
import resource
import signal
import sys
import tempfile

_HANDLER = "skillkeep_sandbox.handler:handler"
_PR_SET_CHILD_SUBREAPER = 36


def _exit(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(1)


if __name__ == "__main__":
    code, user, processes = sys.argv[1:]
    if user:
        os.setgroups([])
        os.setgid(int(user))
        os.setuid(int(user))
    if processes:
        resource.setrlimit(resource.RLIMIT_NPROC, (int(processes), int(processes)))
    elif sys.platform == "linux":
        # Without bubblewrap, the handler can know a script's processes only as its descendants.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # And only the handler's own clearing up ends them.
    signal.signal(signal.SIGTERM, _exit)
    sys.path.insert(0, code)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as tempfile.tempdir:
        for line in sys.stdin.buffer:
            print(json.dumps(pkgutil.resolve_name(_HANDLER)(json.loads(line))), flush=True)
