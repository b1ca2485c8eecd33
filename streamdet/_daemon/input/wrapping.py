"""Takes a log out of the lines that a container runtime or a log shipper has put round it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from streamdet._api.format import Parsed
from streamdet._daemon.input.framing import MAX_LINE_BYTES
from streamdet._lazy import np, pl
from streamdet.parsing._aliases import ALIASES
from streamdet.parsing._json_objects import leaves, load
from streamdet.parsing._json_rows import JsonRows
from streamdet.parsing._lines import Lines

_CRI = r"^[0-9]{4}-[0-9-]{5}T[0-9:.]+(?:Z|[+-][0-9:]+) std(?:out|err) [FP](?: |$)"
_KEYS = {
    "docker": ("log",),
    "shipper": ("message", "log"),
}
_TIMES = ("@timestamp", "time", "timestamp", "date")
# Filebeat, Vector and Fluent Bit. Applications write Logstash's keys too, so those prove nothing.
_SHIPPERS = {
    "@metadata.beat",
    "agent.type",
    "log.file.path",
    "source_type",
    "kubernetes.pod_name",
}
_PARSED = {*ALIASES["src"], "client.ip"} - {"source", "from"}


@dataclass
class Wrapping:
    """Gives one line for each, so that lines keep their numbers. One that is not wrapped stays as it is."""

    name: str
    stamps: bool = False
    """The log has no format of its own, so each line gets a syslog header with the wrapper's time."""
    begun: str = ""
    """The first parts of a long line, which a runtime splits."""

    @classmethod
    def of(cls, line: str, is_log: Callable[[str], bool]) -> Wrapping | None:
        """From a stream's first line. `is_log` says whether some format is sure of a line."""
        if re.match(_CRI, line):
            return cls("cri")
        found: dict[str, Any] = {".".join(path): value for path, value in leaves(load(line) or {})}
        if {key.partition(".")[0] for key in found} - {"attrs", "time"} == {"log", "stream"}:
            return cls("docker" if str(found["log"]).endswith("\n") else "shipper")
        inner = next((found[key] for key in _KEYS["shipper"] if isinstance(found.get(key), str)), None)
        # A shipper may have parsed the line itself, and then its fields are the log.
        if inner is None or is_log(line) or not _PARSED.isdisjoint(found):
            return None
        return cls("shipper") if is_log(inner.strip()) or not _SHIPPERS.isdisjoint(found) else None

    def sample(self, lines: list[str]) -> list[str]:
        inner = Wrapping(self.name, self.stamps).unwrap("".join(f"{line}\n" for line in lines))
        return [line for line in inner.split("\n") if line.strip()] or lines

    def unwrap(self, text: str) -> str:
        lines = Lines.split(text, 0)
        inner, times, is_part = self._cri(lines) if self.name == "cri" else self._json(lines)
        if self.begun or is_part.any():
            inner = self._joined(inner, is_part)
        inner = inner.str.strip_chars_end("\r\n").str.replace_all("\n", " ", literal=True)
        if self.stamps:
            inner = (times + f" {self.name} " + inner.set(inner == "", None)).fill_null(inner)
        return str(inner.fill_null(lines.text).str.join("\n")[0]) + "\n"

    def _cri(self, lines: Lines) -> tuple[pl.Series, pl.Series, pl.Series]:
        times, _, flags, inner = lines.text.str.splitn(" ", 4).struct.unnest()
        bare = ~lines.text.str.contains(_CRI)
        return inner.fill_null("").set(bare, None), times, (flags == "P") & ~bare

    def _json(self, lines: Lines) -> tuple[pl.Series, pl.Series, pl.Series]:
        keys = {"inner": _KEYS[self.name]} | ({"time": _TIMES} if self.stamps else {})
        rows = JsonRows(columns=keys, paths=lambda name: [(key,) for key in keys[name]])
        valid, cells = rows.read(lines, Parsed())
        nulls = lines.text.clear(len(lines))
        found = {name: nulls.clone().scatter(valid.numbers, cells[name]) for name in keys if len(valid)}
        inner = found.get("inner", nulls)
        is_part = ~inner.str.ends_with("\n").fill_null(True) & (self.name == "docker")
        return inner, found.get("time", nulls), is_part

    def _joined(self, inner: pl.Series, is_part: pl.Series) -> pl.Series:
        """Each part but the last leaves a blank line."""
        parts = is_part.to_numpy()
        follows = np.concatenate([[bool(self.begun)], parts[:-1]])
        at, whole = np.flatnonzero(parts | follows), list[str | None]()
        for text, goes_on in zip(inner.gather(at).to_list(), parts[at], strict=True):
            line = None if text is None else (self.begun + text)[:MAX_LINE_BYTES]
            self.begun = (line or "") if goes_on else ""
            whole.append("" if goes_on else line)
        return inner.clone().scatter(at, pl.Series(whole, dtype=pl.String))
