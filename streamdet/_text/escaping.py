"""Text from a log is untrusted, and may hold what a terminal would obey."""

import json


def printable(text: str) -> str:
    """Log text made safe for a terminal: control characters become visible escapes, as in JSON."""
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
