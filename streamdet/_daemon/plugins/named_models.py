"""Detectors that need no code: another library's class, named by its import path."""

from __future__ import annotations

import pkgutil
from typing import Any

from streamdet._api.errors import UsageError
from streamdet._daemon.plugins.registry import Registry
from streamdet._text.suggest import suggest


def add_named_model(registry: Registry, name: str, path: str, place: str) -> None:
    """Registers as `name` whichever detector adapts the class at `path`."""
    model = _imported(path, place)
    adapter = next((cls for cls in registry.detectors.values() if cls.adapts(model)), None)
    if adapter is None:
        raise UsageError(
            f"{place}: {path} is not a scikit-learn outlier detector, "
            "an unsupervised river anomaly detector or a PyOD model."
        )
    fixed = {"__module__": __name__, "__annotations__": {"model": str}, "model": path}
    members = {"name": name, "Options": type("Options", (adapter.Options,), fixed), "__doc__": path}
    registry.detectors.add(type(adapter.__name__, (adapter,), members), path.partition(".")[0])


def _imported(path: str, place: str) -> type[Any]:
    module_name, _, class_name = path.replace(":", ".").rpartition(".")
    try:
        module = pkgutil.resolve_name(f"{module_name}:")
    except ModuleNotFoundError as error:
        fix = "Check the path." if "." in (error.name or "") else f"Is {error.name} installed?"
        raise UsageError(f"{place}: cannot import {path}: there is no module {error.name}. {fix}") from None
    except Exception as error:
        problem = f"importing it raised {error!r}" if module_name else "write it as package.module.Class"
        raise UsageError(f"{place}: cannot import {path}: {problem}.") from None
    if not isinstance(model := getattr(module, class_name, None), type):
        known = [name for name in dir(module) if name[0].isupper()]
        raise UsageError(f"{place}: {module_name} has no class {class_name}. {suggest(class_name, known)}")
    return model
