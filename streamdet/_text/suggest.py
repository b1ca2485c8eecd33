"""The last sentence of a message about a name that does not exist."""

from collections.abc import Iterable
from difflib import get_close_matches


def suggest(wrong: str, known: Iterable[str]) -> str:
    names = sorted(known)
    if close := get_close_matches(wrong, names, n=1) or get_close_matches(wrong.lower(), names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from {', '.join(names)}." if names else "There are none."
