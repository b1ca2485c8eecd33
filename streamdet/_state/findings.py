"""The findings that an incident keeps, out of those of all its alerts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

Findings = Sequence[dict[str, Any]]

_MOST = 10  # as in an alert


def joined(strongest: Findings, others: Findings) -> Findings:
    """In order of time: those of its strongest moment, and one for each behaviour that they lack.

    Signs fade, so the strongest moment may have forgotten how an intrusion began, or not know how it went on.
    """
    kept = list(strongest)
    for finding in others:
        counts = Counter(one["behaviour"] for one in kept)
        if finding["behaviour"] in counts or len(counts) >= _MOST:
            continue
        if len(kept) >= _MOST:
            kept.remove(max(reversed(kept), key=lambda one: counts[one["behaviour"]]))
        kept.append(finding)
    return sorted(kept, key=lambda one: one["time"] or "")
