"""Injection and traversal. The Internet tries these on every site, so the answer decides."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.guesses import TRYING
from streamdet_plugins.behaviours.routine import Routine
from streamdet_plugins.behaviours.web.answers import Answers, SiteSign
from streamdet_plugins.behaviours.web.payloads import SYSTEM_FILE, TRAVERSAL, attacks_in, decoded
from streamdet_plugins.behaviours.web.visits import Visits

# Browsers' names are full of brackets and semicolons, and a referrer may quote anybody's search.
_ODD_HEADER = r"""['"<|`${]|%24|%7[Bb]"""
_BY_CHANCE = 4


class Payloads(streamdet.Tracker[np.ndarray]):
    """The visitors' requests that hold an attack which that visitor has not sent lately."""

    name = "payloads"
    sent = streamdet.Seen("1h", 1 << 16)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        visit, answer = records.tracked(Visits), records.tracked(Answers)
        if visit.is_browsing.all():
            return ~visit.is_browsing
        attack = attacks_in(answer.file + "?" + answer.query)
        for header in ("agent", "referrer"):
            attack = attack.fill_null(attacks_in(records.text(header), worth_a_look=_ODD_HEADER))
        if not (found := attack.is_not_null().to_numpy() & ~visit.is_browsing).any():
            return np.asarray(found)
        records.note(attack=attack)
        # A page's images carry its address as their referrer, and are no further attacks.
        key = records.key(visit.key, "path", answer.query, "agent", "referrer")
        return self.sent.first(records, key, found & visit.is_page)


class InjectionAnswered(SiteSign):
    """Attacks that each got an answer of its own, so that the site seems to act on them."""

    name, reported_as, theme = "injection_answered", "injection", "injection"
    stage, technique = "access", "T1190"
    check = "Check what these requests were answered with, and whether the page is open to them."
    says = "{who} got {value} unusual answer{s} to attacks {when}, such as {status} to {attack} in {path}"
    answered = streamdet.Tally("1h", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        answer = records.tracked(Answers)
        if (telling := records.tracked(Payloads) & answer.is_unlike).any():
            at, got_out = np.flatnonzero(telling), np.zeros(len(records), bool)
            # In a query it may have been ignored. In the path, it is the file that was served.
            got_out[at] = (
                decoded(answer.file.gather(at)).str.contains(f"{TRAVERSAL}.*(?:{SYSTEM_FILE})").to_numpy()
            )
            records.note(got_out=got_out & answer.is_served)
        return self.answered.add(records, records.tracked(Visits).key, telling).where(telling)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        if record["got_out"] or record["value"] > _BY_CHANCE:
            return 1e-4
        return 0.01 if record["value"] > 1 else 0.1


class InjectionAttempts(SiteSign):
    """Many different attacks: any from inside, and from outside those that reach something."""

    name, reported_as, theme = "injection_attempts", "injection", "injection"
    stage, technique = TRYING, "T1190"
    tolerated, prior = 10, 1e-3
    says = "{who} sent {value} attacks {when}, such as {attack} in {path}"
    attempts, routine = streamdet.Tally("1h", 1 << 14), Routine()

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        if (counted := records.tracked(Payloads)).any():
            counted = counted & (records.tracked(Answers).ran | records.from_inside)
        attempts = self.attempts.add(records, records.tracked(Visits).key, counted).where(counted)
        return attempts.where(~self.routine.covers(records, attempts.value / self.tolerated))
