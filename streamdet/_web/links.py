"""The page's addresses, and links from the addresses and names in a log's text."""

from __future__ import annotations

import re
from functools import cache
from ipaddress import ip_network
from urllib.parse import quote, urlencode

from flask import request
from markupsafe import Markup
from publicsuffixlist import PublicSuffixList

from streamdet._text.escaping import printable
from streamdet._views.wording import short

# Not a part of a longer word or of a path, though it may follow the // of a URL or the \\ of a share.
_HOST = re.compile(
    r"(?:(?<=//)|(?<=\\\\)|(?<![\w./\\-]))"
    r"(\d{1,3}(?:\.\d{1,3}){3}(?:/\d\d?(?![\w./]))?|[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}"
    r"|(?:[\w-]{1,63}\.){1,16}[a-z][a-z0-9-]{1,23})(?![\w-]|\.\w)",
    re.ASCII | re.IGNORECASE,
)
_NAME = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63}){0,16}", re.ASCII)
_PRIVATE_ENDINGS = ("local", "lan", "corp", "home", "internal", "localdomain", "example", "test")
_MAX_QUERY_CHARS = 200


def host(who: str) -> str:
    """Its page. What cannot have one, such as a name with spaces, is searched for."""
    if _is_address(who) or _NAME.fullmatch(who):
        return f"/hosts/{quote(who, safe='/:')}"
    return f"/hosts?{_query(q=who)}"


def search(text: str) -> str:
    return f"/?{_query(show='all', q=text)}"


def here(**changes: object) -> str:
    """This view, with other arguments. None takes one away."""
    query = urlencode({name: value for name, value in (request.args.to_dict() | changes).items() if value})
    return f"{quote(request.path, safe='/:')}{query and '?'}{query}"


def link(who: str) -> Markup:
    return _anchor(host(who), short(who))


def searching(text: str) -> Markup:
    """For a user, a path or a port: the incidents that have it."""
    return _anchor(search(text), short(text))


def linked(text: str) -> Markup:
    """The text, in which each address and domain is a link."""
    pieces = _HOST.split(text)
    return Markup().join(
        _anchor(host(piece), piece) if at % 2 and _is_host(piece) else printable(piece)
        for at, piece in enumerate(pieces)
    )


def _anchor(address: str, text: str) -> Markup:
    return Markup('<a href="{}">{}</a>').format(address, printable(text))


def _query(**values: str) -> str:
    return urlencode({name: text[:_MAX_QUERY_CHARS] for name, text in values.items()}, errors="replace")


def _is_host(text: str) -> bool:
    """The name of a file, such as table.png, has the same shape as a domain."""
    ending = text.rpartition(".")[2].lower()
    return _is_address(text) or ending in _PRIVATE_ENDINGS or bool(_suffixes().privatesuffix(text))


def _is_address(text: str) -> bool:
    try:
        ip_network(text, strict=False)
    except ValueError:
        return False
    return text != "::"


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False, only_icann=True)
