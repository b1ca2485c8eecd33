"""Who owns an address, and in which country, from local files in MaxMind's format."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

# MaxMind and DB-IP come first; IPinfo and IPLocate have flat records.
_OWNER = ("autonomous_system_organization", "isp", "organization", "as_name", "org", "name")
_COUNTRY = ("country.iso_code", "registered_country.iso_code", "country_code", "country")


def check_file(path: str) -> str:
    """A `ValueError` says what is wrong."""
    import maxminddb

    try:
        maxminddb.open_database(path).close()
    except (maxminddb.InvalidDatabaseError, ValueError):
        raise ValueError("is not a MaxMind DB file (.mmdb). If it is an archive, unpack it first") from None
    return path


class Owners:
    """A file that has gone, or is damaged, tells nothing."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._readers = []
        for path in paths:
            import maxminddb

            try:
                # Not mapped: a file that is overwritten in place would then end the process.
                self._readers.append(maxminddb.open_database(path, maxminddb.MODE_FILE))
            except (OSError, ValueError, maxminddb.InvalidDatabaseError):
                continue

    def close(self) -> None:
        for reader in self._readers:
            reader.close()

    def of(self, address: str) -> dict[str, str | None]:
        records = []
        for reader in self._readers:
            try:
                records.append(reader.get(address))
            except Exception:  # no address, one that the file has no room for, or damage
                continue
        return {"owner": _first(records, _OWNER), "country": _first(records, _COUNTRY)}


def _first(records: list[Any], paths: tuple[str, ...]) -> str | None:
    for path in paths:
        for value in records:
            for key in path.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if isinstance(value, str) and value:
                return value
    return None
