"""Finds the addresses in a sentence, and writes what is known of them beside them."""

import re
from collections.abc import Mapping

# Not a part of a name, a path or a network.
_ADDRESS = re.compile(
    r"(?<![\w./:=@\\-])(\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7})"
    r"(?![\w/\\-]|[.:]\w)( \((?=outside\)))?"
)


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(match[1] for match in _ADDRESS.finditer(text)))


def labelled(text: str, names: Mapping[str, str], owners: Mapping[str, Mapping[str, str | None]]) -> str:
    """At each address's first mention, and without repeating what the text already says."""
    done: set[str] = set()

    def label(match: re.Match[str]) -> str:
        address, owner = match[1], owners.get(match[1], {})
        facts = names.get(address), ", ".join(filter(None, owner.values()))
        new = [one for one in facts if one and address not in done and not _mentions(text, one)]
        done.add(address)
        if not new:
            return match[0]
        return f"{address} ({', '.join(new)}{', ' if match[2] else ')'}"

    return _ADDRESS.sub(label, text) if names or owners else text


def _mentions(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)", text) is not None
