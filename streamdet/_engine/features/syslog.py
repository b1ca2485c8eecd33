"""Features of system logs: logins by their source, and all other messages by their template."""

import numpy as np
import polars as pl

from streamdet._engine.features.base import Theme
from streamdet._engine.features.behaviour import RECENT_S, SLOW_S
from streamdet._engine.features.counting import HOUR_S, WEEK_S, Novelty, Seen, Tally, joint
from streamdet._engine.features.templates import Templates
from streamdet._engine.features.traits import VOLUME, Events, Trait, TraitFeatures
from streamdet.counting._keys import text_keys

_TYPOS = 3
_LOGIN = Theme("login")
_TRAITS = (
    Trait(
        "failed_logins",
        "password_guessing",
        _LOGIN,
        "{who} may be guessing passwords: {value} failed logins on {host} within an hour",
        tolerated=8,
    ),
    Trait(
        "users_tried",
        "password_guessing",
        _LOGIN,
        "{who} may be guessing passwords: it failed as {value} different users on {host} within 6 h",
        tolerated=4,
    ),
    Trait(
        "sources_failing_as_user",
        "password_guessing",
        _LOGIN,
        '{value} addresses, such as {who}, may be guessing the password of "{user}" within an hour',
        tolerated=12,
        scope=("user",),
    ),
    Trait(
        "failures_before_success",
        "login_after_failures",
        # It is one record, so it cannot gain from many of them agreeing.
        Theme("break_in", concern=3.0),
        '{who} logged in to {host} as "{user}" after {value} failed attempts',
        tolerated=_TYPOS,
    ),
    Trait(
        "message_novelty",
        "new_message",
        Theme("new"),
        '{who} logged a new kind of message (only 1 in {value} is new): "{program}: {message}"',
        tolerated=100,
        scope=("program",),
        is_novelty=True,
    ),
    Trait(
        "similar_messages",
        "burst",
        VOLUME,
        '{who} logged {value} messages in 10 min like "{program}: {message}"',
        tolerated=50,
        resolution=1.0,
        scope=("program",),
    ),
)
# One attempt can leave a line of each sort, so the most frequent sort gives the count.
_FAILURES = ("bad_password", "refused_user", "pam_failure")


class SyslogFeatures(TraitFeatures):
    def __init__(self) -> None:
        super().__init__(_TRAITS)
        self._failures = [Tally(HOUR_S) for _ in _FAILURES]
        self._unredeemed = [Tally(SLOW_S) for _ in _FAILURES]
        self._tried, self._trusted = Seen(SLOW_S), Seen(WEEK_S, 1 << 14)
        self._users, self._sources = Tally(SLOW_S), Tally(HOUR_S)
        self._templates, self._novelty, self._similar = Templates(), Novelty(1 << 14), Tally(RECENT_S)

    def measure(self, events: Events) -> dict[str, np.ndarray]:
        logins = events.text("login")
        return self._messages(events, (logins == "").to_numpy()) | self._logins(events, logins)

    def _logins(self, events: Events, logins: pl.Series) -> dict[str, np.ndarray]:
        who, clock, users = events.entities, events.clock, text_keys(events.text("user"))
        sorts = [(logins == sort).to_numpy() * np.maximum(events.number("repeats"), 1) for sort in _FAILURES]
        failed, succeeded = np.any(sorts, axis=0), (logins == "success").to_numpy()
        recent, lasting = (
            np.max([tally.add(who, clock, sort) for tally, sort in zip(tallies, sorts, strict=True)], axis=0)
            for tallies in (self._failures, self._unredeemed)
        )
        account = joint(who, users)
        new_try = self._tried.first(account, clock, failed & (events.text("user") != "").to_numpy())
        # Whoever has logged in from there before has only mistyped.
        stranger = self._trusted.first(who, clock, succeeded)
        sources = self._sources.add(users, clock, new_try)
        # Guessing that is spread over many addresses is one incident.
        spread = new_try & (recent <= _TYPOS) & (sources > recent + _TYPOS)
        events.entities = np.where(spread, users, who)
        return {
            "failed_logins": recent * failed,
            "users_tried": self._users.add(who, clock, new_try) * failed,
            "sources_failing_as_user": sources * spread,
            "failures_before_success": lasting * stranger,
        }

    def _messages(self, events: Events, other: np.ndarray) -> dict[str, np.ndarray]:
        mask, who, clock = pl.Series(other), events.entities[other], events.clock[other]
        programs, messages = events.text("program").filter(mask), events.text("message").filter(mask)
        novelty, similar = np.zeros((2, len(other)))
        if other.any():
            templates = self._templates.numbers(programs, messages, clock)
            keys = joint(templates, templates)
            novelty[other] = self._novelty.of(keys, who, clock, np.ones(len(keys), np.bool_))
            similar[other] = self._similar.add(joint(who, keys), clock)
        return {"message_novelty": novelty, "similar_messages": similar}
