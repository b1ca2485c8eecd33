"""Cells of text to numbers, addresses and categories."""

# Which path a cell takes never changes its value, or the result would depend on its neighbours.

from __future__ import annotations

import ipaddress
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from streamdet._lazy import np, pl
from streamdet.parsing._lines import FEW

MISSING = frozenset({"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none", "(empty)", "\\n"})

_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[+-]?inf(?:inity)?", re.ASCII | re.IGNORECASE)
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,30}")
# With points between its thousands, 192.168.100.103 would pass for a number.
_CODE = re.compile(r"0[0-9xX]|[0-9]{32}|[0-9]+(?:\.[0-9]+){3}$")
_HEX = re.compile(r"0x[0-9a-f]{1,16}", re.IGNORECASE)
_POINT_GROUPS = r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?"
_COMMA_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?")
_SPACE_GROUPS = re.compile(r"[+-]?\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?")
_IPV4 = re.compile(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})", re.ASCII)
SOCKET = re.compile(r"([0-9.]{7,15}|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})")
"""An address with its port."""
_OCTET = "(?:0|[1-9][0-9]{0,2})"
_HEXTET = "[1-9a-f][0-9a-f]{0,3}"
_HEXTETS = f"{_HEXTET}(?::{_HEXTET})*"
_TIDY_ADDRESS = rf"^(?:{_OCTET}(?:\.{_OCTET}){{3}}|{_HEXTETS}::{_HEXTETS}|{_HEXTET}(?::{_HEXTET}){{7}})$"
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|(.))")
_TRUTH = dict.fromkeys(("t", "true", "1", "yes", "y"), True) | dict.fromkeys(
    ("f", "false", "0", "no", "n"), False
)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def by_distinct(cells: pl.Series, convert: Callable[[str], Any], dtype: Any) -> pl.Series:
    """Calls `convert` once for each distinct cell. Nulls stay null."""
    if len(cells) <= FEW or cells.null_count() == len(cells):
        return pl.Series([None if cell is None else convert(cell) for cell in cells.to_list()], dtype=dtype)
    distinct, places = distinct_of(cells)
    return pl.Series([convert(cell) for cell in distinct.to_list()], dtype=dtype)[places]


def distinct_of(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each value once, and each cell's place among them."""
    distinct = pl.Categories.random()
    codes = cells.cast(pl.Categorical(distinct))
    return distinct.to_series(), codes.to_physical()


def nulls(size: int) -> pl.Series:
    return pl.Series([None], dtype=pl.String).new_from_index(0, size)


def first_known(columns: Sequence[pl.Series]) -> pl.Series:
    """In each row, the first value that is not null."""
    first, *others = columns
    for other in others:
        if first.has_nulls():
            first = first.zip_with(first.is_not_null(), other)
    return first


def mend(cells: pl.Series, odd: pl.Series, convert: Callable[[str], str | None]) -> pl.Series:
    """Converts only the odd cells."""
    if odd.all():
        return by_distinct(cells, convert, pl.String)
    if not odd.any():
        return cells
    return cells.clone().scatter(odd.arg_true(), by_distinct(cells.filter(odd), convert, pl.String))


def map_cells(
    cells: pl.Series, convert: Callable[[str], str | None], where: pl.Series | None = None
) -> pl.Series:
    """Converts each distinct cell once, or only those marked in `where`. Nulls stay null."""
    if where is None:
        return by_distinct(cells, convert, pl.String)
    return mend(cells, where.fill_null(False), convert)


def number(cell: str, decimal: str = ".") -> float | None:
    """The cell's number, which may be infinite. `decimal` settles only forms such as 1,234 and 1.234."""
    cell = cell.strip()
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if decimal == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    if re.fullmatch(_POINT_GROUPS, cell) and (decimal == "," or "," in cell or cell.count(".") > 1):
        cell = cell.replace(".", "")
    elif _COMMA_GROUPS.fullmatch(cell) and (decimal == "." or "." in cell or cell.count(",") > 1):
        cell = cell.replace(",", "")
    elif _SPACE_GROUPS.fullmatch(cell):
        cell = re.sub(r"[^-0-9.,]", "", cell)
    elif _HEX.fullmatch(cell):
        return float(int(cell, 16))
    cell = cell.replace(",", ".")
    return float(cell) if _PLAIN.fullmatch(cell) else None


def amounts(cells: pl.Series, decimal: str = ".") -> np.ndarray:
    """Finite numbers, with NaN for everything else."""
    read = partial(number, decimal=decimal)
    if cells.dtype == pl.Float64:
        values = cells.to_numpy(writable=True)
    elif len(cells) <= FEW:
        values = np.array([None if cell is None else read(cell) for cell in cells.to_list()], dtype=float)
    else:
        plain = cells
        if decimal == ",":
            plain = cells.set(cells.str.contains(".", literal=True), None).str.replace(",", ".", literal=True)
        cast = plain.cast(pl.Float64, strict=False)
        values = cast.to_numpy(writable=True)
        if cast.null_count() > cells.null_count():
            odd = cast.is_null() & cells.is_not_null() & (cells != "-") & (cells != "")
            if odd.any():
                values[odd.to_numpy()] = _odd_amounts(cells.filter(odd), read, decimal)
    values[np.isinf(values)] = np.nan
    return values


def _odd_amounts(cells: pl.Series, read: Callable[[str], float | None], decimal: str) -> np.ndarray:
    if len(cells) > FEW and cells.str.contains("^ | $").any():
        return amounts(cells.str.strip_chars(" "), decimal)
    return by_distinct(cells, read, pl.Float64).to_numpy()


def read_address(cell: str) -> str | None:
    """The usual spelling of an IP address, so that one host is one entity; None for anything else."""
    cell = socket[1] if (socket := SOCKET.fullmatch(cell.strip())) else cell.strip()
    if match := _IPV4.fullmatch(cell):
        octets = [int(octet) for octet in match.groups()]
        return ".".join(map(str, octets)) if max(octets) < 256 else None
    try:
        address = ipaddress.IPv6Address(cell.strip("[]")) if cell.count(":") > 1 else None
    except ValueError:
        return None
    return None if address is None else str(address.ipv4_mapped or address)


def _host(cell: str) -> str | None:
    if re.fullmatch(_TIDY_ADDRESS.removesuffix("$"), cell):
        return cell
    return None if is_missing(cell) else read_address(cell) or cell.strip()


def hosts(cells: pl.Series) -> pl.Series:
    """Addresses in their usual spelling. Names and MAC addresses pass as they are."""
    if len(cells) <= FEW:
        return by_distinct(cells, _host, pl.String)
    tidy = cells.str.contains(_TIDY_ADDRESS)
    return cells if tidy.all() else mend(cells, ~tidy.fill_null(True), _host)


def _category(cell: str) -> str | None:
    cell = cell.strip()
    if is_missing(cell):
        return None
    return cell.lower() if cell.lower() in ("true", "false") else re.sub(r"^([0-9]+)\.0+\Z", r"\1", cell)


def categories(cells: pl.Series) -> pl.Series:
    """Text without padding, null where missing. A spreadsheet's 443.0 and TRUE become 443 and true."""
    if len(cells) <= FEW:
        return by_distinct(cells, _category, pl.String)
    # Anything short may be a marker, and there are few short strings.
    odd = cells.str.contains(r"^(?:[^0-9]{0,7}|[0-9]+\.0+|[^!-~](?s:.*)|(?s:.*)[^!-~])$")
    return mend(cells, odd.fill_null(False), _category)


def verbatim(cells: pl.Series) -> pl.Series:
    """For a format whose text has no markers or escapes left to read."""
    return cells


def truth(cell: str) -> bool | None:
    return _TRUTH.get(cell.strip().lower())


def read_value(cell: str, decimal: str = ".") -> int | float | str | None:
    """A cell as a JSON value. Codes such as 007 and 0x0303 stay text."""
    cell = cell.strip()
    if _WHOLE.fullmatch(cell):
        return int(cell)
    value = None if _CODE.match(cell) else number(cell, decimal)
    if value is None:
        return None if cell.lower() in ("", "nan") else cell
    return value if math.isfinite(value) else None


def unescape(cell: str, also: str = "") -> str:
    """Reads `\\xNN` as a byte. A backslash also escapes itself, and the characters in `also`."""
    if "\\" not in cell:
        return cell
    escapable = f"\\{also}".encode()

    def meant(match: re.Match[bytes]) -> bytes:
        return bytes([int(match[1], 16)]) if match[1] else match[2] if match[2] in escapable else match[0]

    return _ESCAPE.sub(meant, cell.encode()).decode(errors="replace")
