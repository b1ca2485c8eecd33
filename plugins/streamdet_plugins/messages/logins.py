"""What sshd, PAM and their like say about logins."""

from __future__ import annotations

from typing import Any, ClassVar

import streamdet

# The client chooses the user name, and may put "from 192.0.2.1" in it. So the name takes all
# that it can, and the address is the last one in the line.
_USER = r"(?P<user>.*)"
_SOURCE = r"(?P<src>[^ ]+)"
_REPEATED = r"(?:message repeated (?P<repeats>[0-9]{1,6}) times: \[ ?)?"
_ORIGIN = rf"from {_SOURCE}"
# An FTP server puts the client's user name before the address, and sshd after it.
_BEFORE_RHOST = r"(?: [^ ]+ [^ ]+ [^ ]+ tty=ftp .*|.*?)"
_BY_KEY = (
    rf"^Accepted (?:publickey|hostbased|gssapi[^ ]*) for (?P<user>[^ ]+) {_ORIGIN} port [0-9]+",
    rf"^Pubkey auth succeeded for '(?P<user>[^']*)'.* {_ORIGIN}:[0-9]+$",
)
_PATTERNS = (
    (
        "bad_password",
        rf"^{_REPEATED}Failed (?:password|keyboard-interactive[^ ]*) for (?:invalid user |illegal user )?"
        rf"{_USER} {_ORIGIN} port [0-9]+",
    ),
    ("success", rf"^Accepted [^ ]+ for (?P<user>[^ ]+) {_ORIGIN} port [0-9]+"),
    ("refused_user", rf"^(?:[Ii]nvalid|[Ii]llegal|[Uu]nknown) user {_USER} {_ORIGIN}(?: port [0-9]+)? ?$"),
    (
        "refused_user",
        rf"^(?:error: )?maximum authentication attempts exceeded for (?:invalid user )?"
        rf"{_USER} {_ORIGIN} port ",
    ),
    ("refused_user", rf"^User (?P<user>[^ ]+) {_ORIGIN} not allowed because"),
    (
        "refused_user",
        rf"^(?:Connection (?:closed|reset) by|Disconnected from) authenticating user {_USER} {_SOURCE} port ",
    ),
    (
        "pam_failure",
        rf"^{_REPEATED}(?:pam_[a-z]+\([^ ]+\): )?authentication failure;{_BEFORE_RHOST} rhost={_SOURCE}?"
        r"(?: +user=(?P<user>[^ \]]+))?",
    ),
    # pam_unix fails for each user of a directory, which then accepts. sshd reports that login itself.
    ("aside", r"^pam_[a-z0-9]+\(sshd:auth\): authentication success;"),
    (
        "success",
        rf"^pam_[a-z0-9]+\([^ ]+:auth\): authentication success;.*? rhost={_SOURCE}? +user=(?P<user>[^ ]+)$",
    ),
    # Postfix, where it names no user. One user's retries cannot then be told from guesses at many.
    ("bad_password", r"^warning: [^ \[]+\[(?P<src>[^ \]]+)\](?::[0-9]+)?: SASL [^ ]+ authentication failed"),
    # Dropbear.
    ("bad_password", rf"^Bad (?:PAM )?password attempt for '{_USER}' {_ORIGIN}:[0-9]+$"),
    ("success", rf"^(?:PAM p|P)assword auth succeeded for '(?P<user>[^']*)'.* {_ORIGIN}:[0-9]+$"),
    # What sshd does to a source under PerSourcePenalties, MaxStartups and LoginGraceTime.
    ("aside", r"^(?:error: )?drop connection #[0-9]+ from \[(?P<src>[^ \]]+)\]:"),
    ("aside", r"^srclimit_penalise: (?:ipv[46]: (?:new )?)?(?P<src>[0-9a-f.:]+)/[0-9]+"),
    ("aside", r"^Timeout before authentication for (?:connection from )?(?P<src>[0-9a-f.:]+) "),
    # The other lines that an attempt leaves. They are no new kind of message, and count for nothing.
    (
        "aside",
        r"\[preauth\]$|^(?:pam_[a-z]+\([^ ]+:auth\): |check pass;|PAM (?:[0-9]+ more|service\()"
        r"|(?:error: |fatal: )?(?:Received disconnect|Disconnect(?:ed from|ing)|kex_exchange|PAM: )"
        r"|Connection (?:closed|reset) by|Failed (?:none|publickey) |Did not receive identification"
        r"|drop connection #|srclimit_[a-z_]+: |(?:PerSourcePenalties|MaxStartups) logging rate-limited"
        r"|(?:error: )?(?:beginning|exited) MaxStartups throttling|Timeout before authentication"
        r"|Bad protocol version|banner exchange|reverse mapping checking|Address [^ ]+ maps to)",
    ),
)


class LoginParser(streamdet.MessageParser):
    kind = "login"

    def record(self, text: str, columns: dict[str, str], header: dict[str, Any]) -> dict[str, Any]:
        return header | {name: columns[name] for name in ("user", "src") if name in columns}


class Logins(LoginParser):
    """Logins and failed attempts, as sshd, PAM and Dropbear report them."""

    name = "logins"
    pattern: ClassVar = {
        **{pattern: {"login": "success", "credential": "key"} for pattern in _BY_KEY},
        **{pattern: {"login": login} for login, pattern in _PATTERNS},
    }
