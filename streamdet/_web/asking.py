"""Reads what a request asks for. All of it may be wrong, and each mistake is named."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from flask import request
from werkzeug.exceptions import BadRequest, NotFound

from streamdet._api.errors import UsageError
from streamdet._state import incidents
from streamdet._state.addresses import parse_entity, parse_who
from streamdet._state.database import Database
from streamdet._state.incidents import Incident, Selection
from streamdet._state.mutes import plain_name
from streamdet._text.moments import parse_moment
from streamdet._views.wording import short

Value = TypeVar("Value")

_MAX_SEARCH_CHARS = 300
_MAX_NUMBER = 10**9


def parsed(name: str, text: str | None, parse: Callable[[str], Value]) -> Value | None:
    """None for what is missing or empty, as a form sends the fields that were left alone."""
    if text is None or not text.strip():
        return None
    try:
        return parse(text.strip())
    except ValueError as error:
        raise BadRequest(f"{name}: {short(text)!r} {error}.") from None


def argument(name: str, parse: Callable[[str], Value]) -> Value | None:
    return parsed(name, request.args.get(name), parse)


def one_of(choices: Collection[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"should be one of {', '.join(choices)}")
        return text

    return parse


def whole(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < len(str(_MAX_NUMBER))):
        raise ValueError("should be a whole number")
    return int(text)


def flag(text: str) -> bool:
    return one_of(("true", "false"))(text) == "true"


def search(text: str) -> str:
    if len(text) > _MAX_SEARCH_CHARS:
        raise ValueError(f"is over {_MAX_SEARCH_CHARS} characters long")
    return text


def who(text: str) -> str:
    """An address, network or name. The memory of hosts has no zones, as in fe80::1%eth0."""
    return parse_who(text.partition("%")[0] if ":" in text else text)[0]


def selection() -> Selection:
    """The filters that the queue and the API share."""
    now = time.time()
    return Selection(
        text=argument("q", search),
        entity=argument("entity", parse_entity),
        behaviour=argument("behaviour", plain_name),
        since=argument("since", lambda text: parse_moment(text, now)),
        until=argument("until", lambda text: parse_moment(text, now, end_of_day=True)),
        order=argument("sort", one_of(("evidence", "time"))) or "evidence",
    )


def incident(database: Database, typed_id: str) -> Incident:
    try:
        return incidents.find(database, typed_id)
    except UsageError as error:
        if error.__cause__:  # damage
            raise
        raise NotFound(
            f"No single incident has the id {short(typed_id)}. It may have been forgotten."
        ) from None


def body(**types: type) -> dict[str, Any]:
    """The fields of a JSON object, each of its type or None. Only those that were sent are in it."""
    try:
        fields = json.loads(request.get_data())
        json.dumps(fields, ensure_ascii=False).encode()  # half a surrogate pair cannot be stored
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise BadRequest("The body should be a JSON object.")
    for name, value in fields.items():
        if name not in types:
            raise BadRequest(f"There is no field {short(name)!r}; there are {', '.join(types)}.")
        if value is not None and type(value) is not types[name]:
            raise BadRequest(f"{name} should be of the type {types[name].__name__}, or null.")
    return fields


def verdict(fields: dict[str, Any]) -> str | None:
    if fields.get("verdict", "") not in ("bad", "ok", None):
        raise BadRequest('verdict should be "bad", "ok" or null.')
    given: str | None = fields["verdict"]
    return given
