"""The list as text, for the program that will read it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

Layout = Literal["plain", "nginx", "nftables"]

# nft applies a file as one transaction. The table is made first, so that deleting it cannot fail.
_NFTABLES = """\
table inet streamdet
delete table inet streamdet
table inet streamdet {
    set blocked4 { type ipv4_addr; }
    set blocked6 { type ipv6_addr; flags interval; }
    chain block {
        type filter hook prerouting priority raw; policy accept;
        ip saddr @blocked4 drop
        ip6 saddr @blocked6 drop
    }
}
"""
_ENTRY = re.compile(r"(?:deny |add element inet streamdet blocked[46] \{ )?([0-9a-f.:/]+)(?:;| \})?")


def render(entries: Iterable[str], layout: Layout) -> str:
    if layout == "nftables":
        adding = (
            f"add element inet streamdet blocked{6 if ':' in one else 4} {{ {one} }}\n" for one in entries
        )
        return _NFTABLES + "".join(adding)
    return "".join(f"deny {one};\n" if layout == "nginx" else f"{one}\n" for one in entries)


def entries_in(text: str) -> list[str] | None:
    """None if `render` cannot have written it."""
    found = [_ENTRY.fullmatch(line) for line in text.removeprefix(_NFTABLES).splitlines() if line]
    return [one[1] for one in found if one] if all(found) else None
