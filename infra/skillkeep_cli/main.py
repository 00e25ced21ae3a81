import click

from skillkeep import __version__
from skillkeep_cli.command import key_option, url_option
from skillkeep_cli.commands import (
    accounts,
    backups,
    checking,
    connectors,
    data,
    operating,
    publishing,
    pulling,
    reading,
    revisions,
    running,
    serving,
    trying,
    usage,
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
@url_option
@key_option
def main(url: str | None, key: str | None) -> None:
    """Serve, publish, read and run skills for AI agents."""


for _command in (
    *(serving.serve, trying.try_skill, trying.eval_skills),
    *(publishing.publish, checking.check, pulling.pull, data.data),
    *(reading.list_skills, reading.tree, reading.cat, running.run),
    *(revisions.revisions, revisions.rollback, revisions.suspend, revisions.resume),
    *(revisions.remove, revisions.restore_skill, revisions.diff),
    *(accounts.org, accounts.key, connectors.connector, usage.usage, usage.runs, usage.exposure),
    *(operating.init, operating.doctor, backups.backup, backups.restore),
):
    main.add_command(_command)
