"""A case as an alert."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from streamdet._api.alert import Alert, Reason, Severity
from streamdet._engine.cases.case import Channel, Entry
from streamdet._engine.evidence.episodes import evidence_of
from streamdet._engine.evidence.findings import shown_rank
from streamdet._engine.evidence.severity import GOT_IN, Weight, first_check, of_case
from streamdet._engine.features.hits import Hit
from streamdet._engine.models.ensemble import MAX_SURPRISE
from streamdet._text.moments import rfc3339

MAX_FINDINGS = 10

_MAX_CLAUSES = 3
_MAX_REASONS = 5
_WORTH_A_STAGE = 3.0
_TELLING = 1.25  # a sign of one host's day in twenty


def alert_of(
    latest: Hit, weight: float, channels: Sequence[Channel], count: int, ranks: dict[str, float]
) -> Alert:
    """`latest` is the hit that brought the case to this weight, and `channels` are those that count."""
    entries = [entry for channel in channels for entry in channel.entries]
    lead = next((entry.hit for entry in entries if not entry.was_told), entries[0].hit)
    identity = json.dumps([latest.host, latest.sign, latest.peer, latest.record], default=str)
    alert_id = hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()
    surprise = min(weight, MAX_SURPRISE)
    values = {hit.sign: hit.value for hit in reversed([lead, *(entry.hit for entry in entries)])}
    signs = list(dict.fromkeys([lead.sign, *(entry.hit.sign for entry in entries)]))[:_MAX_REASONS]
    return Alert(
        id=alert_id,
        incident=alert_id,
        time=latest.time,
        entity=latest.host,
        rank=shown_rank(surprise),
        surprise=round(surprise, 3),
        evidence=round(float(evidence_of(weight)), 3),
        summary=_summary(channels),
        reasons=tuple(Reason(feature=sign, value=values[sign], usual=0) for sign in signs),
        detectors=ranks,
        count=count,
        record=lead.record,
        behaviour=lead.behaviour,
        fields=lead.fields,
        findings=findings_of(entries),
        side=latest.side,
        check=_check(entries, lead),
        grade=severity_of(channels, weight),
    )


def _check(entries: Sequence[Entry], lead: Hit) -> str:
    """What worked comes before what was only tried."""
    if lead.stage == "discovery":
        lead = next((one.hit for one in entries if one.hit.stage in GOT_IN and one.weight >= _TELLING), lead)
    return lead.check or first_check(lead.side, lead.stage, lead.peer)


def stages_of(channels: Sequence[Channel]) -> tuple[str, ...]:
    strong = [
        max(channels, key=lambda one: one.weight),
        *(one for one in channels if one.weight >= _WORTH_A_STAGE),
    ]
    return tuple(sorted({one.stage for one in strong if one.stage}))


def severity_of(channels: Sequence[Channel], weight: float) -> Severity:
    entries = [entry for channel in channels for entry in channel.entries]
    strongest = max(one.weight for one in channels), max(one.weight - one.gain for one in entries)
    signs = sum(entry.weight >= _TELLING for entry in entries)
    return of_case(entries[0].hit.side, stages_of(channels), Weight(weight, *strongest, signs))


def alert_of_hit(hit: Hit) -> Alert:
    """For a mute to match."""
    return Alert(
        id="",
        incident="",
        rank=0,
        surprise=0,
        evidence=0,
        count=1,
        time=hit.time,
        entity=hit.host,
        summary=hit.summary,
        reasons=(Reason(feature=hit.sign, value=hit.value, usual=0),),
        detectors={},
        record=hit.record,
        behaviour=hit.behaviour,
        side=hit.side,
    )


def findings_of(entries: Sequence[Entry]) -> tuple[dict[str, Any], ...]:
    """The first ten, in order of time."""
    hits = sorted((entry.hit for entry in entries[:MAX_FINDINGS]), key=lambda hit: hit.time or 0)
    return tuple(
        {
            "time": rfc3339(hit.time),
            "behaviour": hit.behaviour,
            "summary": hit.summary,
            "technique": hit.technique or None,
            "record": hit.record,
        }
        for hit in hits
    )


def _summary(channels: Sequence[Channel]) -> str:
    """The strongest channel, and then the strongest sign of another stage. What has been told is left out."""
    untold = [
        hits for one in channels if (hits := [entry.hit for entry in one.entries if not entry.was_told])
    ]
    (first, *others), *rest = untold or [[channels[0].entries[0].hit]]
    clauses = [hit.clause for hit in others if hit.clause][: _MAX_CLAUSES - 1]
    summary = "; ".join([first.summary, *clauses[:-1], *(f"and {clause}" for clause in clauses[-1:])])
    if rest:
        more = next((hits[0] for hits in rest if hits[0].stage != first.stage), rest[0][0])
        own = more.summary.removeprefix(f"{more.host} ")
        also = f"is also {own.removeprefix('is ')}" if own.startswith("is ") else f"also {own}"
        summary += f". It {also}" if more.clause and own != more.summary else f". Also, {more.summary}"
    return summary
