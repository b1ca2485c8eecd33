"""The last sentence of a message about a name that does not exist."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggest(wrong: str, known: Iterable[str], most: int | None = None) -> str:
    """Failing a close name it lists the names, or the `most` that it may."""
    names = sorted(known)
    lowered = {name.lower(): name for name in names}
    if close := get_close_matches(wrong.lower(), lowered, n=1):
        return f'Did you mean "{lowered[close[0]]}"?'
    more = " and more" if len(names[:most]) < len(names) else ""
    return f"Choose from {', '.join(names[:most])}{more}." if names else "There are none."
