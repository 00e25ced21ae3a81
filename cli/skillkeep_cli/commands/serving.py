import json
import logging
import signal
import sys
import threading
import time
from contextlib import ExitStack, closing, redirect_stdout, suppress
from pathlib import Path

import click

from skillkeep_cli import output, path_types, state
from skillkeep_cli.client import Client, CommandError
from skillkeep_cli.command import (
    BUILT_IN,
    Session,
    check_model_options,
    model_options,
    private_connectors_option,
    unsafe_scripts_option,
    with_session,
)

_MODELS = {
    "": f"none, so server skills cannot run (try --model {BUILT_IN})",
    BUILT_IN: f"{BUILT_IN}: small and slow. The first run fetches it, once (6.2 GB)",
}


@click.command()
@click.argument("skills", required=False, type=path_types.EXISTING_PATH)
@click.option(
    "--data", type=path_types.EXISTING_FOLDER, help="A folder of documents, served as /data."
)
@click.option(
    "--state",
    "state_folder",
    type=path_types.FOLDER,
    metavar="DIR",
    help="Keep all that is stored in this folder, across restarts.",
)
@click.option("--mode", type=click.Choice(["local", "server"]), help="As for publish.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8787, help="Default 8787; 0 for any."
)
@model_options
@unsafe_scripts_option
@private_connectors_option
@click.option(
    "--ready-file",
    type=path_types.FILE,
    help="Where to write the URL and key, once everything is loaded.",
)
@click.option(
    "--sam-local",
    type=path_types.FOLDER,
    help="Where to write env.json and events for `sam local invoke`.",
)
@with_session(server=False, json=False)
def serve(
    _session: Session,
    skills: Path | None,
    data: Path | None,
    state_folder: Path | None,
    mode: str | None,
    port: int,
    unsafe_scripts: bool,
    private_connectors: bool,
    ready_file: Path | None,
    sam_local: Path | None,
    **models: str,
) -> None:
    """Serve a folder of skills from this machine, with no AWS account.

    A folder is loaded again when something in it changes, and what has left it is removed. A skill
    that you break keeps its last good revision. A rollback or a removal stands until any skill
    changes, and a `data put` until that document's own file does.

    The key that it prints has every scope, and stays the same until you revoke it. To begin again,
    stop the server and delete the --state folder.

    The ready file is JSON with `url`, `key`, `consoleUrl`, `awsEndpoint` and `env`. With the
    variables in `env`, a Lambda handler in another process uses this server's data. Their AWS
    credentials are new at each start, and `awsEndpoint` takes no others.
    """
    check_model_options(**models)
    model = models["model"]
    if state_folder:
        state_folder = state_folder.expanduser().resolve()
        if any(
            served and state_folder.is_relative_to(served.resolve()) for served in (skills, data)
        ):
            raise click.UsageError(
                "--state holds sealed files, so it cannot be in a served folder."
            )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    terminal, stop = sys.stdout, threading.Event()
    # The functions log to standard output, which here is for the result.
    with suppress(KeyboardInterrupt), redirect_stdout(sys.stderr), ExitStack() as opened:
        # moto takes a second to import, and no other command needs it.
        from skillkeep_cli.dev_server import expiry, own_key, samples, sandbox
        from skillkeep_cli.dev_server.folders import Folders
        from skillkeep_cli.dev_server.stack import Stack
        from skillkeep_cli.dev_server.state_file import StateFile

        kept = opened.enter_context(closing(StateFile(state_folder))) if state_folder else None
        try:
            stack = Stack(port, **models, state=kept)
        except OSError as error:
            message = f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            raise CommandError("no_server", message) from None
        with closing(stack):
            found, scripts = sandbox.find(may_be_unsafe=unsafe_scripts)
            stack.set_sandbox(found)
            stack.allow_private_connectors(private_connectors)
            key, org = own_key.lasting(kept)
            folders = Folders(Client(stack.url, key), skills, data, mode)
            if kept:
                folders.remember_in(kept, org.identity)
                expiry.follow(kept, stop)
            watcher = folders.watch(stop)
            stack.lambdas.follow_schedules(stop)
            try:
                logging.disable(logging.INFO)
                folders.load()
                logging.disable(logging.NOTSET)
                console = stack.url + stack.gateway.entrance(key)
                addresses = {"url": stack.url, "key": key, "awsEndpoint": stack.aws_endpoint}
                ready = {**addresses, "consoleUrl": console, "env": stack.environment}
                state.announce(ready, is_kept=kept is not None, skills=skills, data=data)
                if sam_local:
                    samples.write(sam_local, stack, key)
                click.echo(
                    _welcome(stack.url, key, console, model, scripts, state_folder), file=terminal
                )
                # Ahead of the first run, whose time it would take.
                if found and model and folders.have_scripts:
                    threading.Thread(target=found.prepare, daemon=True).start()
                if ready_file:
                    state.write_privately(ready_file, json.dumps(ready))
                # A signal that lands on another thread is acted on only when this one wakes.
                while not (kept and kept.failure):
                    time.sleep(0.1)
                raise kept.failure
            finally:
                stop.set()
                state.withdraw()
                watcher.join(2)
    output.note("Stopped.")


def _welcome(
    url: str, key: str, console: str, model: str, scripts: str, state_folder: Path | None
) -> str:
    lasts = f"is kept in {state_folder}" if state_folder else "lasts until it stops (see --state)"
    authorization = f"'Authorization: Bearer {key}'"
    return f"""
Skillkeep is serving. What it stores {lasts}.

  URL    {url}
  Key    {key}
  Model  {_MODELS.get(model, model)}

Scripts are {scripts}.

Open the console, signed in:
  {console}

List the skills:
  curl -s {url}/tools/list_skills -H {authorization} -d '{{}}'

Add it to Claude Code:
  claude mcp add --transport http skillkeep {url}/mcp --header {authorization}
"""
