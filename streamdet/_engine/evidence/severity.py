"""How much an alert matters, by what would follow if it were true and by how sure it is."""

from collections.abc import Collection
from typing import NamedTuple

from streamdet._api.alert import SEVERITIES, Alert, Severity, Side

BAR = 4.0
"""The weight at which a case alerts: one host's day in 10,000, so that a site of a thousand ordinary hosts
hears of one in ten days."""

_PROBABLE, _SURE = 5.0, 6.0
_FLAGRANT = 20.0  # evidence, at over three times what an alert needs
_HALF_A_DAY = 17.0  # the evidence of a rhythm that has lasted so long
GOT_IN = frozenset(("access", "persistence", "movement", "theft", "impact"))
# By volume or rhythm alone, a backup looks like theft and a poll like control.
_HOSTILE_ALONE = frozenset(("discovery", "movement", "control", "access"))

_CHECKS = {
    "discovery": "Check whether it is your own scanner or a job with a stale password. If not, isolate it.",
    "access": "Check with the account's owner. If it was not them, end the session and change the password.",
    "delivery": "Check on the host which program fetched the file, and whether the file was run.",
    "control": "Check on the host which program talks to {peer}, and whether you installed it.",
    "persistence": "Check who made this change, and from where they logged in.",
    "movement": "Check whether an administrator did this to {peer}. If not, isolate both hosts.",
    "theft": "Check what was read or sent, and whether {peer} is yours or a service that you use.",
    "impact": "Check which host sends this traffic, and cut it off.",
}
_CHECK_ATTEMPTS = "Check that none of its attempts worked. If none did, block it or leave it."
_CHECK_ODDITY = "Check whether a new job, device or release explains it."
_CHECK_OUTBREAK = "Check what these hosts share, and begin with the first. "


class Weight(NamedTuple):
    """Of a case. Weak signs that add up are less sure than one strong sign, as they are not independent."""

    total: float
    channel: float
    """The strongest channel's."""
    sign: float
    """The strongest sign's."""
    signs: int
    """How many are more than what any busy host shows."""


def of_case(side: Side | None, stages: Collection[str], weight: Weight) -> Severity:
    has_got_in = not GOT_IN.isdisjoint(stages)
    if has_got_in and weight.total >= _SURE and (weight.signs > 1 or "access" in stages):
        return "critical"
    if side == "outside":
        return "high" if has_got_in else "medium" if "control" in stages else "low"
    is_probable = weight.total >= (_PROBABLE if weight.channel >= BAR else _SURE)
    return "high" if is_probable or weight.sign >= BAR else "medium"


def of_rhythm(evidence: float, case_weight: float) -> Severity:
    """A vendor's poll is slow or shared, and so weighs little as a sign however long it lasts."""
    return "high" if evidence >= _HALF_A_DAY and case_weight >= BAR - 1 else "medium"


def of_finding(side: Side | None, stage: str | None, evidence: float, *, is_rhythm: bool) -> Severity:
    """For what the detectors found in one kind of record."""
    if stage is None:
        return "medium" if evidence >= _FLAGRANT else "low"
    if stage == "discovery" and side == "outside":
        return "low"
    return "high" if stage in _HOSTILE_ALONE and not is_rhythm else "medium"


def first_check(side: Side | None, stage: str | None, peer: str) -> str:
    if side == "outside" and stage == "discovery":
        return _CHECK_ATTEMPTS
    return _CHECKS.get(stage or "", _CHECK_ODDITY).format(peer=peer or "the other end")


def outbreak_check(check: str) -> str:
    return _CHECK_OUTBREAK + check


def level(severity: Severity) -> int:
    return SEVERITIES.index(severity)


def is_urgent(severity: Severity) -> bool:
    return level(severity) >= level("high")


def strength(alert: Alert) -> tuple[int, float]:
    return level(alert.severity), alert.evidence
