"""The base of formats that must see some lines before they can read any."""

# The sample is a fixed prefix of the stream, never whatever has arrived so far;
# otherwise the size of a read could change a column's type.

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from streamdet._api.format import Format, Parsed, Roles
from streamdet._lazy import np
from streamdet.parsing._lines import Lines
from streamdet.parsing._roles import unknown_roles

SAMPLE_LINES = 256
_SAMPLE_BYTES = 4 << 20
_GLANCE_LINES = 2


class SampledFormat(Format):
    """Holds the first lines back until `prepare` has seen them. Define `prepare` and `read`."""

    def __init__(self, options: Any = None, *, roles: Roles | None = None) -> None:
        super().__init__(options, roles=roles)
        self._held: Lines | None = None
        self._sample: list[str] | None = None

    def is_evident(self, first: list[str]) -> bool:
        """Whether the first line or two tell all that a full sample would."""
        return False

    def has_roles(self, names: Sequence[str]) -> bool:
        """Whether every column that the user named is among these."""
        return not unknown_roles(self.roles, names)

    def is_enough(self, sample: list[str]) -> bool:
        """Whether an idle stream's short sample will do."""
        return True

    def prepare(self, sample: list[str]) -> None:
        """Decide how to read the stream, or raise `UsageError`."""
        raise NotImplementedError

    def read(self, lines: Lines, parsed: Parsed) -> None:
        """Account for lines in `parsed`, beginning with those of the sample."""
        raise NotImplementedError

    def parse(self, text: str, first_line: int) -> Parsed:
        parsed = Parsed()
        lines = Lines.split(text, first_line)
        if self._sample is not None:
            self.read(lines, parsed)
            return parsed
        if self._held is None:
            filled = lines.matching(r"\S")
            parsed.skipped = int(filled.argmax()) if filled.any() else len(lines)
            lines = lines[parsed.skipped :]
            if not len(lines):
                return parsed
        self._held = lines if self._held is None else Lines.join([self._held, lines])
        if sample := self._complete_sample(self._held):
            parsed.extend(self._release(self._held, sample))
        return parsed

    def settle(self) -> Parsed:
        if self._held is None or not self.is_enough(self._held.text.to_list()):
            return Parsed()
        return self._release(self._held, self._held.text.to_list())

    def finish(self) -> Parsed:
        if self._held is None:
            return Parsed()
        return self._release(self._held, self._held.text.to_list())

    def state(self) -> dict[str, Any]:
        # The sample stands for all that was decided from it, in a form that no release can outdate.
        return {"sample": self._sample, "held": self._held.state() if self._held else None}

    def restore(self, state: dict[str, Any]) -> None:
        self._sample, self._held = state["sample"], Lines.restored(state["held"])
        if self._sample is not None:
            self.prepare(self._sample)

    def _complete_sample(self, held: Lines) -> list[str] | None:
        first = held.text.head(SAMPLE_LINES).to_list()
        for count in range(1, min(len(first), _GLANCE_LINES) + 1):
            if self.is_evident(first[:count]):
                return first[:count]
        within_bytes = int(np.searchsorted(np.cumsum([len(line) for line in first]), _SAMPLE_BYTES))
        return first[:within_bytes] if within_bytes < len(first) or len(first) == SAMPLE_LINES else None

    def _release(self, held: Lines, sample: list[str]) -> Parsed:
        self.prepare(sample)
        self._held, self._sample = None, sample
        parsed = Parsed()
        self.read(held, parsed)
        return parsed
