"""What Postfix and Dovecot say about logins."""

from __future__ import annotations

from typing import ClassVar

from streamdet_plugins.messages.logins import LoginParser

_CLIENT = r"[^ \[]+\[(?P<src>[^ \]]+)\](?::[0-9]+)?"
_SASL_FAILED = rf"^warning: {_CLIENT}: SASL [^ ]+ authentication failed"
_DOVECOT = r"^(?:imap|pop3|submission|managesieve)-login: (?:Info: )?"
# The client chooses the user name, so it takes all that it can, and the address is the last one.
_WHO = r"user=<(?P<user>.*)>, (?:method=[^ ]+, )?rip=(?P<src>[^ ,]+)"
_PAM_FAILED = (
    r"^pam_[a-z]+\(dovecot:auth\): authentication failure;.*? ruser=(?P<user>.*) rhost=(?P<src>[^ ]+)"
)
_SUCCESS, _FAILURE = ({"login": login, "credential": "saved"} for login in ("success", "bad_password"))


class MailLogins(LoginParser):
    """Logins to Dovecot, and by SASL to Postfix."""

    name, program = "mail_logins", ("*postfix*", "*smtpd", "dovecot*", "auth", "auth-worker")
    pattern: ClassVar = {
        rf"{_SASL_FAILED}.*?, sasl_username=(?P<user>[^(].*)$": _FAILURE,
        rf"^[0-9A-Za-z]+: client={_CLIENT}, sasl_method=[^ ]+, sasl_username=(?P<user>[^ ,]+)": _SUCCESS,
        rf"{_DOVECOT}(?:Login|Logged in): {_WHO}": _SUCCESS,
        rf"{_DOVECOT}[^<]*\(auth failed, (?P<repeats>[0-9]{{1,6}}) attempts[^<]*: {_WHO}": _FAILURE,
        _PAM_FAILED: _FAILURE | {"login": "pam_failure"},
    }
