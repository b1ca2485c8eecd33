"""`streamdet plugins`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import Any

from streamdet._daemon.console import Console
from streamdet._daemon.plugins.files import load_plugin_file
from streamdet._daemon.plugins.registry import Registry, summary
from streamdet._text.escaping import printable


def list_plugins(files: Sequence[str] = (), *, as_json: bool = False) -> None:
    Console.attach()
    registry = Registry.installed()
    for file in files:
        load_plugin_file(registry, file, "--plugin")
    listing = {
        kind: [_describe(cls, catalogue.origins[name]) for name, cls in catalogue.items()]
        for kind, catalogue in registry.catalogues.items()
    }
    if as_json:
        print(json.dumps({**listing, "problems": registry.problems}, default=str))
    else:
        _print_tables(listing)


def _describe(cls: Any, origin: str) -> dict[str, Any]:
    fields = cls.Options.model_fields.items()
    return {
        "name": cls.name,
        "package": origin,
        "summary": summary(cls),
        "options": {
            name: None if field.is_required() else field.get_default(call_default_factory=True)
            for name, field in fields
        },
    }


def _print_tables(listing: dict[str, list[dict[str, Any]]]) -> None:
    import rich.console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True, style="dim")
    table.add_column(overflow="fold")
    for kind, plugins in listing.items():
        table.add_row(Text(kind, "bold"))
        for plugin in plugins:
            about = Text(printable(plugin["summary"]))
            options = (
                f"{name}={json.dumps(value, default=str)}" for name, value in plugin["options"].items()
            )
            if plugin["options"]:
                about.append("\n" + " ".join(options), "cyan")
            table.add_row(Text(f"  {printable(plugin['name'])}"), Text(printable(plugin["package"])), about)
    rich.console.Console(width=None if sys.stdout.isatty() else 120).print(table)
