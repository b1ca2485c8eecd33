"""Suricata's alerts, weighed by the class and severity of their rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.sensor.base import KNOCK_PRIOR, Verdict

if TYPE_CHECKING:
    import polars as pl

# These match the descriptions in Suricata's classification.config.
_SUCCESS = "^Successful"
_COMPROMISE = f"{_SUCCESS}|Trojan|Command and Control|Used for C2|Targeted Malicious|Exploit Kit|Mining"
_POLICY = "Privacy Violation|Inappropriate Content"  # of severity 1, but about manners and not intruders
_HARMLESS = "Not Suspicious|Protocol Command Decode"
_ENGINE_EVENT = "^SURICATA "  # its decoders' and reassembly's complaints
_LEAST_SEVERITY = 3
_PRIORS = {1: 1e-3, 2: 0.03, _LEAST_SEVERITY: 0.3}


@dataclass(frozen=True)
class Matches:
    host: pl.Series
    """The inside end; the client, if both are or neither is."""
    peer: pl.Series
    severity: np.ndarray
    """From 1, the worst. Zero for what says nothing of an intruder."""
    is_compromise: np.ndarray
    is_knock: np.ndarray
    """An outside client sent it, and nothing says that it worked."""


class SortedMatches(streamdet.Tracker[Matches]):
    name = "rule_matches"

    def measure(self, records: streamdet.Records) -> Matches:
        import polars as pl

        severity = records.number("severity", _LEAST_SEVERITY).clip(1, _LEAST_SEVERITY).astype(np.int64)
        # A rule set's own rating, where it gives one, is newer than the class.
        severity[records.matches("rated", "Minor") & (severity == 1)] = 2
        severity[records.matches("category", _POLICY) | records.matches("rated", "Informational")] = 3
        severity[records.matches("category", _HARMLESS) | records.matches("signature", _ENGINE_EVENT)] = 0
        severity[(records.text("signature") == "").to_numpy()] = 0
        records.note(level=severity)

        is_reply = _is_reply(records)
        src_inside, dst_inside = records.from_inside, records.to_inside
        is_source = pl.Series(np.where(src_inside == dst_inside, ~is_reply, src_inside))
        src, dst = records.text("src"), records.text("dst")
        is_knock = ~src_inside & ~is_reply & ~records.matches("category", _SUCCESS)
        is_compromise = records.matches("category", _COMPROMISE) & ~records.matches("rated", "Minor|Informat")
        is_compromise &= (severity > 0) & ~is_knock
        return Matches(
            src.zip_with(is_source, dst), dst.zip_with(is_source, src), severity, is_compromise, is_knock
        )


def _is_reply(records: streamdet.Records) -> np.ndarray:
    """Older versions give no direction. Then the server is the end with the lower port."""
    direction = records.text("direction")
    by_port = (direction == "").to_numpy() & (records.number("src_port") < records.number("dst_port"))
    return np.asarray((direction == "to_client").to_numpy() | by_port)


class _Rule(Verdict):
    kinds, rated_by = ("ids_alert",), ("signature",)
    says = '{who} set off the Suricata rule "{signature}" with {peer}'


class _OnInsideHost(_Rule):
    def host(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(SortedMatches).host

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(SortedMatches).peer


class RuleOfCompromise(_OnInsideHost):
    """A Suricata rule whose class says that the host is infected, or that an attack on it worked."""

    name, prior, stage = "rule_of_compromise", 1e-4, "control"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(SortedMatches).is_compromise


class Rule(_OnInsideHost):
    """Any other Suricata rule that an inside host set off."""

    name, prior = "rule", _PRIORS[2]

    def measure(self, records: streamdet.Records) -> np.ndarray:
        matches = records.tracked(SortedMatches)
        return np.asarray((matches.severity > 0) & ~matches.is_compromise & ~matches.is_knock)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return _PRIORS[int(record["level"])]


class RuleOnVisitor(_Rule):
    """A severe Suricata rule that an outside client set off. Lesser ones count for nothing."""

    name, prior, stage = "rule_on_visitor", KNOCK_PRIOR, "access"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        matches = records.tracked(SortedMatches)
        return np.asarray(matches.is_knock & (matches.severity == 1))
