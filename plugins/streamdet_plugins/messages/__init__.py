"""Built-in messages."""

import streamdet


@streamdet.hookimpl
def streamdet_messages() -> list[type[streamdet.MessageParser]]:
    return []
