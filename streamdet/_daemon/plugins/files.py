"""`--plugin FILE.py`: plugins that are not packaged."""

from __future__ import annotations

import sys
import traceback
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from streamdet._api.errors import UsageError
from streamdet._daemon.plugins.registry import Registry


def load_plugin_file(registry: Registry, file: str, place: str) -> None:
    """A file with hooks is treated like a package. In one without, every plugin class counts."""
    path = Path(file)
    spec = spec_from_file_location(f"streamdet_plugin_{len(sys.modules)}_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise UsageError(f"{place}: {file} {'is not a .py file' if path.exists() else 'does not exist'}.")
    module = sys.modules[spec.name] = module_from_spec(spec)  # dataclasses and pydantic look it up there
    try:
        # Not `exec_module`, which leaves a __pycache__ and can miss an edit made in the same second.
        exec(compile(path.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file
        ]
        where = f"line {lines[-1]}" if lines else "importing it"
        registry.complain(file, f"{where} raised {type(error).__name__}: {error}")
        return
    if any(hasattr(value, "streamdet_impl") for value in vars(module).values()):
        registry.register(module, file)
    else:
        _register_classes(registry, module, file)


def _register_classes(registry: Registry, module: ModuleType, file: str) -> None:
    own = [
        cls for cls in vars(module).values() if isinstance(cls, type) and cls.__module__ == module.__name__
    ]
    # A nameless class that others derive from is only a base.
    own = [cls for cls in own if "name" in vars(cls) or not cls.__subclasses__()]
    found = [
        (cls, kind) for cls in own for kind in registry.catalogues.values() if issubclass(cls, kind.base)
    ]
    if not found:
        *bases, last = (catalogue.base.__name__ for catalogue in registry.catalogues.values())
        registry.complain(file, f"it defines no subclass of streamdet.{', '.join(bases)} or {last}")
    for cls, catalogue in found:
        registry.admit(cls, catalogue, file)
