import click


@click.group()
def connector() -> None:
    """Let runs read from the organisation's own MCP servers."""
