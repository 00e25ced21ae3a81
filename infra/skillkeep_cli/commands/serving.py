import json
import logging
import signal
import sys
import threading
import time
from contextlib import closing, redirect_stdout, suppress
from pathlib import Path

import click

from skillkeep_cli import output, state
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import (
    Session,
    check_model_options,
    model_options,
    private_connectors_option,
    unsafe_scripts_option,
    with_session,
)

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("skills", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--data", type=_FOLDER, help="A folder of documents, served as /data.")
@click.option("--mode", type=click.Choice(["local", "server"]), help="As for publish.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8787, help="Default 8787; 0 for any."
)
@model_options
@unsafe_scripts_option
@private_connectors_option
@click.option(
    "--ready-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the URL and key, once everything is loaded.",
)
@click.option(
    "--sam-local",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write env.json and events for `sam local invoke`.",
)
@with_session(server=False, json=False)
def serve(
    _session: Session,
    skills: Path | None,
    data: Path | None,
    mode: str | None,
    port: int,
    model: str,
    model_url: str,
    unsafe_scripts: bool,
    private_connectors: bool,
    ready_file: Path | None,
    sam_local: Path | None,
) -> None:
    """Serve a folder of skills from this machine, with no AWS account."""
    check_model_options(model, model_url)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    terminal, stop = sys.stdout, threading.Event()
    # The functions log to standard output, which here is for the result.
    with suppress(KeyboardInterrupt), redirect_stdout(sys.stderr):
        # moto takes a second to import, and no other command needs it.
        from skillkeep_cli.local import samples, sandbox
        from skillkeep_cli.local.folders import Folders
        from skillkeep_cli.local.stack import Stack

        try:
            stack = Stack(port, model, model_url)
        except OSError as error:
            message = f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            raise CommandError("no_server", message) from None
        with closing(stack):
            found, scripts = sandbox.find(may_be_unsafe=unsafe_scripts)
            stack.set_sandbox(found)
            stack.allow_private_connectors(private_connectors)
            key = _lasting_key()
            folders = Folders(Client(stack.url, key), skills, data, mode)
            watcher = folders.watch(stop)
            stack.lambdas.follow_schedules(stop)
            try:
                logging.disable(logging.INFO)
                folders.load()
                logging.disable(logging.NOTSET)
                state.announce(stack.url, key)
                if sam_local:
                    samples.write(sam_local, stack, key)
                click.echo(_welcome(stack.url, key, model, scripts), file=terminal)
                # Ahead of the first run, whose time it would take.
                if found and model and folders.have_scripts:
                    threading.Thread(target=found.prepare, daemon=True).start()
                if ready_file:
                    ready = {"url": stack.url, "key": key, "awsEndpoint": stack.aws_endpoint}
                    state.write_privately(
                        ready_file, json.dumps({**ready, "env": stack.environment})
                    )
                # A signal that lands on another thread is acted on only when this one wakes.
                while True:
                    time.sleep(0.1)
            finally:
                stop.set()
                state.withdraw()
                watcher.join(2)
    output.note("Stopped.")


def _lasting_key() -> str:
    from skillkeep.store import accounts
    from skillkeep_cli import first_key

    key = state.saved_key()
    credential = accounts.credential_in(key)
    if credential is None or credential.org != first_key.ORG:
        state.save_key(key := accounts.new_key_text(first_key.ORG))
    first_key.create(key)
    return key


def _welcome(url: str, key: str, model: str, scripts: str) -> str:
    authorization = f"'Authorization: Bearer {key}'"
    return f"""
Skillkeep is serving. What it stores lasts until it stops.

  URL    {url}
  Key    {key}
  Model  {model or "none, so server skills cannot run (see --model)"}

Scripts are {scripts}.

List the skills:
  curl -s {url}/tools/list_skills -H {authorization} -d '{{}}'

Add it to Claude Code:
  claude mcp add --transport http skillkeep {url}/mcp --header {authorization}
"""
