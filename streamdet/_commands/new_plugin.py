"""`streamdet plugins new`."""

from __future__ import annotations

import logging
import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

from streamdet._api.errors import UsageError
from streamdet._daemon.console import Console
from streamdet._daemon.plugins.registry import Registry

log = logging.getLogger("streamdet")

_FILES = {
    "pyproject.toml": "pyproject.toml.in",
    "README.md": "README.md.in",
    "streamdet_$name.py": "detector.py.in",
    "tests/test_$name.py": "test.py.in",
}


def new_plugin(wanted: str, parent: Path) -> None:
    Console.attach()
    name = wanted.lower().replace("-", "_").removeprefix("streamdet_")
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError(
            f'"{wanted}" will not do as a name: use up to 40 letters, digits and _, as in slow_leak.'
        )
    if name == "plugins" or name in Registry.installed().detectors:
        raise UsageError(f'the name "{name}" is taken; choose another.')
    package = f"streamdet-{name.replace('_', '-')}"
    words = {"name": name, "package": package, "cls": f"{name.title().replace('_', '')}Detector"}
    folder = parent / package
    try:
        folder.mkdir(parents=True)
        (folder / "tests").mkdir()
        for path, template in _FILES.items():
            text = files("streamdet._commands").joinpath("plugin_templates", template).read_text()
            (folder / Template(path).substitute(words)).write_text(Template(text).substitute(words))
    except OSError as error:
        raise UsageError(f"cannot make {folder}: {error.strerror}.") from error
    log.info("wrote %s; next:", folder)
    log.info("  cd %s && pip install -e '.[test]' && pytest", shlex.quote(str(folder)))
    log.info("  streamdet demo --detector %s", name)
