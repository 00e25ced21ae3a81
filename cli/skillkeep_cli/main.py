import click

from skillkeep import __version__
from skillkeep_cli.command import key_option, url_option
from skillkeep_cli.commands import (
    accounts,
    backups,
    connectors,
    data,
    feedback,
    inviting,
    laptop,
    operating,
    publishing,
    pulling,
    reading,
    releasing,
    revisions,
    running,
    serving,
    trying,
    usage,
)


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _refuse_repeats(self, ctx, list(args), set())
        return super().parse_args(ctx, args)


def _refuse_repeats(
    command: click.Command, context: click.Context, args: list[str], seen: set[str | None]
) -> None:
    """Refuses to repeat an option that takes one value: click would silently use the last."""
    _, rest, given = command.make_parser(context).parse_args(args)
    for option in (one for one in given if isinstance(one, click.Option)):
        may_repeat = option.multiple or (option.is_flag and not option.secondary_opts)
        if option.name in seen and not may_repeat:
            names = " or ".join([*option.opts, *option.secondary_opts])
            raise click.UsageError(f"Give {names} only once.", context)
        seen.add(option.name)
    if rest and isinstance(command, click.Group) and (inner := command.commands.get(rest[0])):
        inner_context = click.Context(inner, context, rest[0], **inner.context_settings)
        _refuse_repeats(inner, inner_context, rest[1:], seen)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
@url_option
@key_option
def main(url: str | None, key: str | None) -> None:
    """Serve, publish, read and run skills for AI agents."""


for _command in (
    *(serving.serve, trying.try_skill, trying.eval_skills),
    *(publishing.publish, publishing.check, pulling.pull, data.data),
    *(laptop.login, laptop.logout, laptop.sync, laptop.mcp),
    *(reading.list_skills, reading.tree, reading.cat, running.run, feedback.rate),
    *(revisions.revisions, revisions.rollback, revisions.suspend, revisions.resume),
    *(revisions.remove, revisions.restore_skill, revisions.diff),
    *(releasing.drafts, releasing.release, releasing.reject, releasing.tailor, feedback.feedback),
    *(accounts.org, accounts.key, inviting.invite, connectors.connector),
    *(usage.usage, usage.runs, usage.exposure),
    *(operating.init, operating.doctor, backups.backup, backups.restore),
):
    main.add_command(_command)
