"""The Lambda emulator that `sam local` runs in Docker, which SAM's wheel holds."""

import platform
import socket

from support.files import ROOT

ARCHITECTURE = "x86_64" if platform.machine() == "x86_64" else "arm64"
SAM = ROOT / ".venv-sam"


def emulator():
    [found] = SAM.glob(f"lib/*/site-packages/samcli/local/rapid/aws-lambda-rie-{ARCHITECTURE}")
    return found


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def listening_at(address):
    """The emulator's options. Without both addresses it listens on every interface."""
    own = ["--runtime-api-address", free_address()]
    return ["--runtime-interface-emulator-address", address, *own]


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(address.partition(":")[2]))) == 0


def url_of(address):
    return f"http://{address}/2015-03-31/functions/function/invocations"
