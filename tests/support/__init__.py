"""Importing this keeps the process and its children from AWS, the user's state and telemetry."""

import os
import socket
import sys
import tempfile

# Bound and never listening, so nothing else can answer there.
_closed_port = socket.socket()
_closed_port.bind(("127.0.0.1", 0))
NO_AWS = {
    # For every service that is given no endpoint of its own.
    "AWS_ENDPOINT_URL": f"http://127.0.0.1:{_closed_port.getsockname()[1]}",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}

for _name in [name for name in os.environ if name.startswith(("AWS_", "SKILLKEEP_"))]:
    del os.environ[_name]
_state = tempfile.TemporaryDirectory()
os.environ.update(
    NO_AWS,
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    SKILLKEEP_PACKAGE_INDEX=NO_AWS["AWS_ENDPOINT_URL"],
    SAM_CLI_TELEMETRY="0",
    HF_HUB_DISABLE_TELEMETRY="1",
    XDG_STATE_HOME=_state.name,
    XDG_CONFIG_HOME=f"{_state.name}/config",
)


def _refuse_a_child_that_could_reach_aws(event, arguments):
    if event == "subprocess.Popen":
        environment = os.environ if arguments[3] is None else arguments[3]
        if any(name.startswith("AWS_") for name in environment):
            missing = [name for name in NO_AWS if environment.get(name) != NO_AWS[name]]
            assert not missing, f"Add support.NO_AWS to the child's environment: {missing}"


sys.addaudithook(_refuse_a_child_that_could_reach_aws)
