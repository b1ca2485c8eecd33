"""Whose session did it.

Windows numbers each logon. sudo names a user, who is taken to be where that user last logged in from. useradd
and its like name nobody, and are put down to whoever last became root on that host, by logging in or by sudo.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.login.latest import LatestAddress

_SESSION_S, _ROOT_S = 12 * 3600.0, 3600.0


class Sessions(streamdet.Tracker["pl.Series"]):
    """For each action, the address behind it, or else its host."""

    name = "sessions"
    users, roots = LatestAddress(_SESSION_S), LatestAddress(_ROOT_S)

    def measure(self, records: streamdet.Records) -> pl.Series:
        session, actor, user, src = map(records.text, ("session", "actor", "user", "src"))
        is_numbered, is_action = session != "", (records.text("action") != "").to_numpy()
        is_shell = is_numbered | ~records.text("credential").is_in(["saved", "network"])
        logs_in = ((records.text("login") == "success") & is_shell).to_numpy()
        who = session.zip_with(is_numbered, user.zip_with(pl.Series(logs_in), actor))
        is_named = is_action & (who != "").to_numpy()
        found = self.users.recall(records.clock, records.key("host", who), src, logs_in, is_named)

        is_root = (logs_in | is_named) & ((user == "root") & ~is_numbered).to_numpy()
        origin, is_nameless = src.zip_with(pl.Series(logs_in), found), is_action & ~is_named
        found += self.roots.recall(records.clock, records.key("host"), origin, is_root, is_nameless)
        return found.zip_with(found != "", records.text("host"))


class ActionSign(streamdet.Sign):
    """Something done on a host, on the case of whoever did it."""

    kinds = ("login",)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        records.tracked(Sessions)
        return self.shows(records)

    def shows(self, records: streamdet.Records) -> np.ndarray:
        raise NotImplementedError

    def host(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Sessions)

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.text("host")

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says.replace(" on {peer}", "") if record["who"] == record.get("host") else self.says


def does(records: streamdet.Records, action: str) -> np.ndarray:
    return (records.text("action") == action).to_numpy()
