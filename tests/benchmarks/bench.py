"""The stack under measurement. Handlers run in other processes, apart from moto's CPU time."""

import json
import os
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from functools import cached_property
from pathlib import Path

import packages
from skillkeep.store.accounts import accounts
from skillkeep_cli import first_key
from skillkeep_cli.dev_server import sandbox, template
from skillkeep_cli.dev_server.gateway import gateway_event
from skillkeep_cli.dev_server.stack import Stack
from support import NO_AWS
from support.api import Api, empty_the_store, go_cold
from support.aws_calls import AwsCalls
from support.files import ROOT
from support.model import MODEL_ID, ScriptedModel

SITE_PACKAGES = Path(sysconfig.get_path("purelib"))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


class Bench:
    def __init__(self, options):
        self.options = options
        self.corpus = options.corpus
        self.fastmcp_python = options.fastmcp_python
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)
        self.aws = AwsCalls()
        self.model = ScriptedModel()
        os.environ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] = options.bedrock_url or self.model.url
        # Unlike the tests, it fetches real libraries, from where pip would.
        del os.environ["SKILLKEEP_PACKAGE_INDEX"]
        self.stack = Stack(model=MODEL_ID)

    def turn_scripts_on(self):
        found, state = sandbox.find(may_be_unsafe=False)
        assert found, f"Scripts are {state}"
        found.libraries.install()
        self.stack.set_sandbox(found)

    def empty(self):
        empty_the_store()
        self.aws.reset()
        first_key.create(key := accounts.new_key_text(first_key.ORG))
        return Api(self.stack, key)

    @cached_property
    def collections(self):
        for path in self.corpus.glob("*.tar.xz"):
            with tarfile.open(path) as archive:
                archive.extractall(self.folder / "corpus", filter="data")
        return sorted((self.folder / "corpus").iterdir())

    @cached_property
    def labelled(self):
        return json.loads((self.corpus / "search.json").read_bytes())

    def event(self, api, tool, arguments):
        route = "/mcp" if tool == "mcp" else f"/tools/{tool}"
        headers = {"Authorization": f"Bearer {api.key}"}
        return gateway_event("POST", route, route, headers, json.dumps(arguments), "127.0.0.1")

    def package(self, module):
        """What `make build` leaves in the function of this handler, from this environment."""
        [name] = [f.resource for f in template.functions() if f.handler == f"{module}.handler"]
        if not (folder := self.folder / name).exists():
            packages.assemble(name, ROOT / "functions", SITE_PACKAGES, folder)
        return folder

    def probe(self, module, events, *, python=sys.executable, path=None, repeats=0, forget=False):
        """See probe.py. With a path, it can import only from there, as on Lambda."""
        task = self.folder / "task.json"
        task.write_text(json.dumps([module, events, repeats, forget]))
        environment = {
            **NO_AWS,
            **self.stack.environment,
            "POWERTOOLS_METRICS_DISABLED": "false",
            "HOME": str(self.folder),
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": self.model.url,
        }
        environment |= {"PYTHONPATH": str(path)} if path else {}
        command = [python, *(["-S"] if path else []), Path(__file__).with_name("probe.py"), task]
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        return json.loads(task.read_text())

    def cold_calls(self, api, tool, arguments):
        go_cold()
        return self.calls(api, tool, arguments)

    def calls(self, api, tool, arguments):
        api.settle()
        return self.aws.during(lambda: api.call(tool, **arguments))
