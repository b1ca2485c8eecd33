"""`${NAME}` and `${file:PATH}` in a plugin's settings, and keeping what they stand for out of messages."""

from __future__ import annotations

import logging
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from streamdet._api.errors import UsageError
from streamdet._api.options import Options

_REFERENCE = re.compile(r"\$(\$)?\{([^{}]*)\}")
_URL = re.compile(r"[^:/\s]+://(?:([^/]*)@)?([^/?]*)(.*)", re.DOTALL)
_PLAIN_PATH = re.compile(r"[a-z/]{1,15}")
_MAX_FILE_BYTES = 64 << 10
_SHORTEST = 4  # anything shorter is no secret, and hiding it would garble every message


def with_secrets(options: Options | None, place: str) -> Options | None:
    """A source's options, with their references filled. The source must keep them out of its messages."""
    if options is None:
        return None
    written = {name: getattr(options, name) for name in options.model_fields_set}
    return options.model_copy(update=Secrets().expand(written, place))


class Secrets(logging.Filter):
    """As a filter on a log handler, it also covers what plugins and their libraries log."""

    def __init__(self) -> None:
        super().__init__()
        self._hidden: set[str] = set()
        self._plain_paths: list[re.Pattern[str]] = []

    def expand(self, value: Any, place: str) -> Any:
        """Fills the references in a parsed value, so that a secret cannot change how it is parsed."""
        if isinstance(value, dict):
            return {key: self.expand(item, place) for key, item in value.items()}
        if not isinstance(value, str):
            return value
        return _REFERENCE.sub(lambda found: found[0][1:] if found[1] else self._read(found[2], place), value)

    def hide(self, text: str) -> None:
        forms = {text, unquote(text), repr(text)[1:-1]}
        self._hidden |= {form for form in forms if len(form) >= _SHORTEST}

    def hide_url(self, spec: str) -> None:
        """All but the scheme and host, as a webhook's path is its password."""
        if url := _URL.match(spec):
            user, host, rest = url[1] or "", url[2], url[3]
            for part in (user, user.partition(":")[2]):
                self.hide(part)
            if not _PLAIN_PATH.fullmatch(rest):
                for part in (rest, *rest.split("?")):
                    self.hide(part)
            elif len(rest) >= _SHORTEST:
                # Hiding every "/alerts" would garble messages about /var/log/alerts.jsonl.
                lead = rf"(?:(?<={re.escape(host)})|(?<![\w./-]))"
                self._plain_paths.append(re.compile(rf"{lead}{rest}(?![\w/-]|\.\w)"))

    def redact(self, text: str) -> str:
        for secret in sorted(self._hidden, key=len, reverse=True):
            text = text.replace(secret, "***")
        for path in self._plain_paths:
            text = path.sub("***", text)
        return text

    def filter(self, record: logging.LogRecord) -> bool:
        if (safe := self.redact(message := record.getMessage())) != message:
            record.msg, record.args = "%s", (safe,)
        return True

    def _read(self, reference: str, place: str) -> str:
        if reference.startswith("file:"):
            path = Path(os.path.expandvars(reference.removeprefix("file:")))
            try:
                with path.open(errors="replace") as file:
                    secret = file.read(_MAX_FILE_BYTES).strip()
            except OSError as error:
                raise UsageError(f"{place}: cannot read the secret in {path}: {error.strerror}.") from error
            problem = f"{path} is empty"
        else:
            secret = os.environ.get(reference, "").strip()
            problem = f"the environment variable {reference} is not set"
        if not secret:
            raise UsageError(f"{place}: {problem}.")
        self.hide(secret)
        return secret
