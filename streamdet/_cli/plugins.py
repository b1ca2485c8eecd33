from pathlib import Path
from typing import Annotated

import typer

from streamdet._cli import flags

plugins = typer.Typer(name="plugins", rich_markup_mode=None)


@plugins.callback(invoke_without_command=True)
def list_all(
    context: typer.Context,
    as_json: flags.AsJson = False,
    plugin: Annotated[list[str] | None, typer.Option(metavar="FILE.py", help="List this file's too.")] = None,
) -> None:
    """List the plugins of every type, or start a new one."""
    if context.invoked_subcommand is None:
        from streamdet._commands.list_plugins import list_plugins

        list_plugins(plugin or (), as_json=as_json)


@plugins.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its name, such as slow_leak.")],
    parent: Annotated[Path, typer.Option("--in", metavar="DIR", help="Where to put its folder.")] = Path(),
    type_: Annotated[
        str,
        typer.Option("--type", metavar="TYPE", help="detector, behaviour, kind, message, format or sink."),
    ] = "detector",
) -> None:
    """Write a package with a working plugin and its test."""
    from streamdet._commands.new_plugin import new_plugin

    new_plugin(name, parent, type_)
