"""Reads the TOML file. Apart from `config`, which is too slow to import for a command such as `status`."""

import re
import tomllib
from pathlib import Path
from typing import Any

from streamdet._api.errors import UsageError

VERSION = 1

_SLIPS = {
    "[\\u2018\\u2019\\u201c\\u201d]": 'use straight quotes (")',
    r"[^\S \t\r]": "the line has a no-break space or the like; type a plain one",
    r"^\s*[\w.-]+\s*:": "write key = value, not key: value",
    r"(?i)=\s*(?:true|false|yes|no|on|off)\s*(?:#|$)": "write true or false, in lower case",
    r'=.*"[^"]*\\': "put text with backslashes in single quotes",
    r"=[\s\[]*[^\s\"'\[{]": 'put text and values with units in quotes, as in window = "6h"',
}


def read_toml(file: Path) -> dict[str, Any]:
    try:
        text = file.read_text(encoding="utf-8-sig")
        values = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{file} is not UTF-8 text; save it again as UTF-8.") from error
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML: {error}{_likely_fix(text, str(error))}.") from error
    if values.get("version", VERSION) != VERSION:
        raise UsageError(
            f"{file}: version: this streamdet reads version {VERSION}, not {values['version']!r}; "
            "upgrade it, or correct the number."
        )
    return values


def _likely_fix(text: str, problem: str) -> str:
    """The line is not quoted, since it may hold a secret."""
    if "overwrite" in problem or "twice" in problem:
        return "; give each key and table once"
    place = re.search(r"at line (\d+)", problem)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rpartition("\n")[2]
    return next((f"; {fix}" for slip, fix in _SLIPS.items() if re.search(slip, line)), "")
