"""`streamdet plugins new`.

Each folder of `plugin_templates` is a type of plugin, and is copied with `NAME` in its paths and `$name` and
the like in its text filled in. The first `streamdet` command in its README is shown as the next step.
"""

from __future__ import annotations

import logging
import re
import shlex
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from string import Template

from streamdet._api.errors import UsageError
from streamdet._daemon.console import Console
from streamdet._daemon.plugins.registry import Registry
from streamdet._text.suggest import suggest

log = logging.getLogger("streamdet")

_TEMPLATES = files("streamdet._commands") / "plugin_templates"


def new_plugin(wanted: str, parent: Path, type_: str = "detector") -> None:
    Console.attach()
    if type_ not in (types := [one.name for one in _TEMPLATES.iterdir() if one.is_dir()]):
        raise UsageError(f'--type: there is no type of plugin called "{type_}". {suggest(type_, types)}')
    name = wanted.lower().replace("-", "_").removeprefix("streamdet_")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError(
            f'"{wanted}" will not do as a name: use up to 40 letters, digits and _, as in slow_leak.'
        )
    catalogue, scheme = Registry.installed().catalogues[f"{type_}s"], name.replace("_", "-")
    if name == "plugins" or name in catalogue or scheme in catalogue:
        raise UsageError(f'the name "{name}" is taken; choose another.')
    package, cls = f"streamdet-{scheme}", name.title().replace("_", "") + type_.title()
    words = {"name": name, "scheme": scheme, "package": package, "cls": cls, "noun": catalogue.noun}
    templates = {"pyproject.toml": _TEMPLATES / "pyproject.toml.in", **dict(_files_in(_TEMPLATES / type_))}
    texts = {
        path.replace("NAME", name): Template(file.read_text()).substitute(words)
        for path, file in templates.items()
    }
    _write(parent / package, texts)
    log.info("wrote %s; next:", parent / package)
    log.info("  cd %s && pip install -e '.[test]' && pytest", shlex.quote(str(parent / package)))
    for command in re.findall(r"^streamdet .*", texts["README.md"], re.MULTILINE)[:1]:
        log.info("  %s", command)


def _files_in(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, Traversable]]:
    for entry in folder.iterdir():
        if entry.is_dir():
            yield from _files_in(entry, f"{prefix}{entry.name}/")
        elif entry.name.endswith(".in"):
            yield prefix + entry.name.removesuffix(".in"), entry


def _write(folder: Path, texts: dict[str, str]) -> None:
    try:
        folder.mkdir(parents=True)
        for path, text in texts.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}.") from error
