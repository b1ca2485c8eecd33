"""Built-in kinds."""

import streamdet


@streamdet.hookimpl
def streamdet_kinds() -> list[type[streamdet.Kind]]:
    return []
