"""Wires the dev server together. There can be one in a process, since it sets the environment."""

import logging
import os
import socket
import sys
import threading
from typing import TYPE_CHECKING, Any

import boto3
from werkzeug.serving import BaseWSGIServer, make_server

from skillkeep import limits, settings
from skillkeep.calls import log
from skillkeep_cli import stacks
from skillkeep_cli.command import BUILT_IN
from skillkeep_cli.dev_server import aws, sandbox, template
from skillkeep_cli.dev_server.gateway import Gateway
from skillkeep_cli.dev_server.lambdas import Lambdas
from skillkeep_cli.dev_server.mirror import Mirror
from skillkeep_cli.dev_server.run_queue import RunQueue
from skillkeep_cli.dev_server.state_file import StateFile

if TYPE_CHECKING:
    from skillkeep_cli.dev_server.built_in.model import BuiltInModel

_ACCESS_KEY_ID = "skillkeep-local"


def serve_on_loopback(app: Any, port: int = 0) -> BaseWSGIServer:
    # Bound here, because werkzeug would exit the process if the port is taken.
    with socket.create_server(("127.0.0.1", port), backlog=256) as listener:
        server = make_server("127.0.0.1", port, app, threaded=True, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    return server


def url_of(server: BaseWSGIServer) -> str:
    return f"http://127.0.0.1:{server.socket.getsockname()[1]}"


class Stack:
    def __init__(
        self,
        port: int = 0,
        model: str = "",
        model_url: str = "",
        model_tools: str = "native",
        review_model: str = "",
        state: StateFile | None = None,
    ) -> None:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        log.write_to(sys.stderr)
        self.lambdas = Lambdas()
        self.endpoint = aws.AwsEndpoint(self.lambdas)
        self.gateway = Gateway(self.lambdas, RunQueue(self.lambdas, self.endpoint.is_busy))
        # A caller who comes early waits, and is not told that its key is unknown.
        self._is_loaded = threading.Event()
        front = serve_on_loopback(self._once_loaded, port)
        back = serve_on_loopback(aws.accepting_uploads(self.endpoint, url_of(front)))
        self._servers = [front, back]
        self.url, self.aws_endpoint = map(url_of, self._servers)

        declared = {k: v for f in self.lambdas.functions.values() for k, v in f.environment.items()}
        self._settings = declared | {
            **{name: self.aws_endpoint for name in declared if name.startswith("AWS_ENDPOINT")},
            "AWS_EC2_METADATA_DISABLED": "true",
            "POWERTOOLS_METRICS_DISABLED": "true",
            "SKILLKEEP_MODEL": model,
            "SKILLKEEP_MODEL_URL": model_url,
            "SKILLKEEP_MODEL_TOOLS": model_tools,
            "SKILLKEEP_REVIEW_MODEL": review_model,
            "SKILLKEEP_PACKAGE_INDEX": settings.package_index(),
        }
        self.built_in = self._add_built_in_model() if model == BUILT_IN else None
        if self._settings["SKILLKEEP_MODEL_URL"]:
            # Such a model's review may take as long as its run, for which Lambda has no time.
            self.lambdas.extend_timeout("RunWorkerFunction", limits.RUN_SECONDS)
        self._configure_this_process()
        aws.create_resources()
        self.keep_in(state)
        for log_filter in self.gateway.log_filters:
            logging.getLogger("skillkeep").addHandler(log_filter)
        self._is_loaded.set()

    def _add_built_in_model(self) -> "BuiltInModel":
        from skillkeep_cli.dev_server.built_in.service import Service  # Windows cannot import it.

        service = Service()
        self._servers.append(serve_on_loopback(service))
        self._settings |= service.settings(url_of(self._servers[-1]))
        self.lambdas.stand_ins["RunWorkerFunction"] = service.run_worker
        return service.model

    def keep_in(self, state: StateFile | None) -> None:
        """Fills the empty store from the file, which then follows every change."""
        self.endpoint.mirror = Mirror(state, aws.REGION) if state else None

    def _once_loaded(self, environ: dict[str, Any], start_response: Any) -> Any:
        self._is_loaded.wait()
        return self.gateway(environ, start_response)

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which a handler in another process works against this stack."""
        return self._settings | {
            "AWS_ACCESS_KEY_ID": _ACCESS_KEY_ID,
            "AWS_SECRET_ACCESS_KEY": self.endpoint.secret,
            "AWS_DEFAULT_REGION": aws.REGION,
        }

    def set_sandbox(self, found: sandbox.Sandbox | None) -> None:
        """Switches scripts on or off, as the parameter `Scripts` does on AWS."""
        self.lambdas.sandbox = found
        name = template.local_name(sandbox.RESOURCE) if found else ""
        os.environ["SKILLKEEP_SANDBOX"] = self._settings["SKILLKEEP_SANDBOX"] = name
        missing = " ".join(sandbox.missing_programs())
        os.environ["SKILLKEEP_MISSING_PROGRAMS"] = missing

    def allow_private_connectors(self, is_allowed: bool) -> None:
        # The template has no such setting, so a deployed stack never allows them.
        name = "SKILLKEEP_PRIVATE_CONNECTORS"
        os.environ[name] = self._settings[name] = "on" if is_allowed else ""

    def _configure_this_process(self) -> None:
        os.environ.update(self._settings)
        stacks.reach_loopback_directly()
        # Bedrock's client has its own session, which still finds the user's real credentials.
        if not boto3.Session().region_name:
            os.environ["AWS_DEFAULT_REGION"] = os.environ.get("AWS_REGION", aws.REGION)
        stacks.use_session(
            aws_access_key_id=_ACCESS_KEY_ID,
            aws_secret_access_key=self.endpoint.secret,
            region_name=aws.REGION,
        )

    def close(self) -> None:
        self.lambdas.close()
        if self.built_in:
            self.built_in.close()
        for server in self._servers:
            server.shutdown()
