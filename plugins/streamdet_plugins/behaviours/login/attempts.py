"""What each log says of an attempt to log in, in the same terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.login.guesses import NOTHING, SUCCESS, Guessed, Guesses

KINDS = ("login", "syslog", "ssh", "vnc", "ftp", "ntlm", "kerberos")

_OUTCOMES = {"bad_password": 0, "refused_user": 1, "pam_failure": 2, "success": SUCCESS}
_SMB_PORTS = (139, 445)
_FTP_LOGGED_IN, _FTP_REFUSED = 230, 530
# Computers' accounts have passwords that nobody could guess.
_COMPUTER = r"\$(?:[/@]|$)"


@dataclass(frozen=True)
class Attempt:
    failed: np.ndarray
    succeeded: np.ndarray
    """With a password, or with what may have been one."""
    is_inside: np.ndarray
    """It comes from an inside address, or from a host that the log knows only by name."""
    guessed: Guessed


class Attempts(streamdet.Tracker[Attempt]):
    name = "attempts"
    guesses, unknown_names = Guesses(), streamdet.Seen("1d", 1 << 14)

    def measure(self, records: streamdet.Records) -> Attempt:
        outcomes, times = outcomes_of(records)
        if records.kind == "kerberos":
            # No password is tried for a name that does not exist, so only another such name is a new guess.
            is_unknown = records.matches("error", "C_PRINCIPAL_UNKNOWN")
            is_new = self.unknown_names.first(records, records.key("entity", "user"), is_unknown)
            outcomes[is_unknown & ~is_new] = NOTHING
        if (outcomes == NOTHING).all():
            none, zeros = np.zeros(len(records), bool), np.zeros(len(records))
            return Attempt(none, none, none, Guessed(zeros, zeros, zeros, none))
        inside = records.from_inside | (records.text("src") == "").to_numpy()
        by_key, is_saved = _credentials(records, inside)
        user = records.text("user").str.to_lowercase()
        # Where the log names no user, each server stands for an account.
        pair = records.key("entity", user.zip_with(user != "", "@" + server(records)))
        # PAM leaves out a name that is no account's, which sshd then gives.
        is_echo = (outcomes == _OUTCOMES["pam_failure"]) & (user == "").to_numpy()
        guessed = self.guesses.of(records.clock, pair, records.entities, outcomes, times, is_saved, is_echo)
        succeeded = outcomes == SUCCESS
        return Attempt((outcomes != NOTHING) & ~succeeded, succeeded & ~by_key, inside, guessed)


def server(records: streamdet.Records) -> pl.Series:
    return records.text("host" if records.kind in ("login", "syslog") else "dst")


def network_of(records: streamdet.Records) -> pl.Series:
    """A provider moves a customer about within a /16, or in IPv6 a /32."""
    return records.text("src").str.extract(r"^([^.:]+[.:][^.:]*)")


def outcomes_of(records: streamdet.Records) -> tuple[np.ndarray, np.ndarray]:
    """Each record's outcome, and how many attempts it stands for."""
    if records.kind in ("login", "syslog"):
        outcomes = records.text("login").replace_strict(_OUTCOMES, default=NOTHING, return_dtype=pl.Int64)
        return np.array(outcomes), np.maximum(records.number("repeats"), 1)
    said = records.number("reply" if records.kind == "ftp" else "succeeded", missing=-1)
    times = np.ones(len(records))
    if records.kind == "ssh":
        attempts = records.number("attempts")
        # Before Bro 2.4 the result was a word.
        succeeded = records.matches("succeeded", "^(?:true|success)$")
        failed = records.matches("succeeded", "^(?:false|failure)$") | (attempts > 0)
        times = np.maximum(attempts, 1)
    elif records.kind == "vnc":
        succeeded, failed = said > 0, said == 0
    elif records.kind == "ftp":
        is_password = records.matches("command", "(?i)^pass$")
        succeeded, failed = is_password & (said == _FTP_LOGGED_IN), is_password & (said == _FTP_REFUSED)
    else:
        is_person = (records.text("user") != "").to_numpy() & ~records.matches("user", _COMPUTER)
        if records.kind == "ntlm":
            # Over SMB a refusal carries no NTLM message, so Zeek leaves the result unset.
            refused = (said == 0) | ((said < 0) & np.isin(records.number("dst_port"), _SMB_PORTS))
            succeeded, failed = is_person & (said > 0), is_person & refused
        else:
            succeeded = is_person & (said > 0) & (records.text("request") == "AS").to_numpy()
            failed = is_person & records.matches("error", "PREAUTH_FAILED|C_PRINCIPAL_UNKNOWN")
    return np.select([succeeded, failed], [SUCCESS, 0], NOTHING), times


def _credentials(records: streamdet.Records, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where it is a key, and where a saved password. Windows saves those of its own network."""
    if records.kind != "login":
        return np.zeros(len(records), bool), inside & (records.kind in ("ntlm", "kerberos"))
    key, saved, network = (
        (records.text("credential") == one).to_numpy() for one in ("key", "saved", "network")
    )
    return key, saved | (network & inside)


class LoginSign(streamdet.Sign):
    kinds: ClassVar[Sequence[str]] = KINDS

    def peer(self, records: streamdet.Records) -> pl.Series:
        return server(records)
