"""Built-in behaviours."""

import streamdet


@streamdet.hookimpl
def streamdet_behaviours() -> list[type[streamdet.Behaviour]]:
    return []
