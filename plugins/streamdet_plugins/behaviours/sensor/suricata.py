"""Suricata's alerts, weighed by the class and severity of their rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.sensor.base import ENOUGH, KNOCK_PRIOR, Verdict

if TYPE_CHECKING:
    import polars as pl

# These match the descriptions in Suricata's classification.config.
_SUCCESS = "^Successful"
_COMPROMISE = f"{_SUCCESS}|Trojan|Command and Control|Used for C2|Targeted Malicious|Exploit Kit|Mining"
_POLICY = "Privacy Violation|Inappropriate Content"  # of severity 1, but about manners and not intruders
_HARMLESS = "Not Suspicious|Protocol Command Decode"
_ENGINE_EVENT = "^SURICATA "  # its decoders' and reassembly's complaints
# Emerging Threats puts a rule's family after its own name. Many of its older rules have too grave a class.
_FOR_THE_RECORD = r"^\S+ (?:INFO|GAMES|CHAT) "
_MANNERS = r"^\S+ (?:POLICY|P2P|INAPPROPRIATE) "
_GUESSES = r"^\S+ (?:HUNTING|USER_AGENTS|ADWARE_PUP|JA3|DNS|DYN_DNS|TOR) "
_LEAST_SEVERITY = 3
_PRIORS = {1: 1e-3, 2: 0.03, _LEAST_SEVERITY: 0.3}
_SEVERAL_RULES = 2.5  # three, in a tally that fades. One exchange often sets off two
_DNS_PORT = 53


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
    asked = streamdet.Tally("1m", 1 << 12)

    def measure(self, records: streamdet.Records) -> Matches:
        import polars as pl

        is_reply = _is_reply(records)
        severity, is_doubted = _severity(records)
        severity[self._is_passed_on(records)] = 0
        records.note(level=severity)
        src_inside, dst_inside = records.from_inside, records.to_inside
        is_source = pl.Series(np.where(src_inside == dst_inside, ~is_reply, src_inside))
        src, dst = records.text("src"), records.text("dst")
        is_knock = ~src_inside & ~is_reply & ~records.matches("category", _SUCCESS)
        is_compromise = records.matches("category", _COMPROMISE) & ~is_doubted
        is_compromise &= (severity > 0) & ~is_knock
        return Matches(
            src.zip_with(is_source, dst), dst.zip_with(is_source, src), severity, is_compromise, is_knock
        )

    def _is_passed_on(self, records: streamdet.Records) -> np.ndarray:
        """A resolver sets off the rule that its client just has, by asking the same of the Internet."""
        is_lookup = records.number("dst_port") == _DNS_PORT
        resolver = np.where(records.to_inside, records.key("dst"), records.key("src"))
        asked = self.asked.add(records, records.key(resolver, "signature"), is_lookup & records.to_inside)
        return np.asarray(is_lookup & ~records.to_inside & (asked.value > 0.5))


def _severity(records: streamdet.Records) -> tuple[np.ndarray, np.ndarray]:
    """Also where the rule set itself makes less of a rule than its class does."""
    severity = records.number("severity", _LEAST_SEVERITY).clip(1, _LEAST_SEVERITY).astype(np.int64)
    is_minor = records.matches("rated", "Minor") | records.matches("signature", _GUESSES)
    is_policy = records.matches("category", _POLICY) | records.matches("signature", _MANNERS)
    severity[is_minor & (severity == 1)] = 2
    severity[is_policy] = _LEAST_SEVERITY
    severity[records.matches("category", _HARMLESS) | records.matches("rated", "Informational")] = 0
    severity[records.matches("signature", f"{_ENGINE_EVENT}|{_FOR_THE_RECORD}|^$")] = 0
    return severity, is_minor | is_policy


def _is_reply(records: streamdet.Records) -> np.ndarray:
    """Older versions give no direction. Then, in a flow with replies, the server has the lower port."""
    direction = records.text("direction")
    by_port = (direction == "").to_numpy() & (records.number("src_port") < records.number("dst_port"))
    return np.asarray((direction == "to_client").to_numpy() | (by_port & (records.number("replies", 1) > 0)))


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

    name, prior, stage = "rule_of_compromise", ENOUGH, "control"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return records.tracked(SortedMatches).is_compromise


class Rule(_OnInsideHost):
    """Any other Suricata rule that an inside host set off. A severe one is enough if it is rated critical,
    or is the third with one peer."""

    name, prior = "rule", _PRIORS[2]
    severe, met = streamdet.Tally("1h", 1 << 12), streamdet.Seen("1d", 1 << 14)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        matches = records.tracked(SortedMatches)
        shown = (matches.severity > 0) & ~matches.is_compromise & ~matches.is_knock
        is_severe, pair = shown & (matches.severity == 1), records.key(matches.host, matches.peer)
        rules = self.severe.add(
            records, pair, self.met.first(records, records.key(pair, "signature"), is_severe)
        )
        records.note(
            is_sure=is_severe & ((rules.value > _SEVERAL_RULES) | records.matches("rated", "Critical"))
        )
        return np.asarray(shown)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return ENOUGH if record["is_sure"] else _PRIORS[int(record["level"])]


class RuleOnVisitor(_Rule):
    """A severe Suricata rule that an outside client set off. Lesser ones count for nothing."""

    name, prior, stage = "rule_on_visitor", KNOCK_PRIOR, "discovery"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        matches = records.tracked(SortedMatches)
        return np.asarray(matches.is_knock & (matches.severity == 1))
