"""What every kind of plugin has: a name and typed options."""

from typing import Any, ClassVar

import pydantic


class Options(pydantic.BaseModel):
    """A plugin's settings: annotated class attributes with defaults, checked by pydantic."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Component:
    name: ClassVar[str]
    Options: ClassVar[Any] = Options

    def __init__(self, options: Any = None) -> None:
        self.options: Any = self.Options() if options is None else options


def with_switch(options: Any) -> Any:
    """These options, and `enabled`. What is no `Options` is left for the registry to complain of."""
    if not (isinstance(options, type) and issubclass(options, Options)) or "enabled" in options.model_fields:
        return options
    members = {"__module__": options.__module__, "__annotations__": {"enabled": bool}, "enabled": True}
    return type(options.__name__, (options,), members)
