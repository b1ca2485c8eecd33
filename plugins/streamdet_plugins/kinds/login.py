"""Logins, and what is done to accounts and privileges."""

from typing import ClassVar

import streamdet


class Login(streamdet.Kind):
    """A login, a failed attempt, or a change to accounts, services or the log, as the host reports it."""

    name, has_visitors = "login", True
    fields = (
        # `key`; `saved`, for a password that a program may try again by itself; or Windows' `network`.
        "credential",
        # `sudo`, `new_user`, `new_member`, `new_service`, `new_task`, `cleared_log`, `ticket` or `run_as`.
        "action",
        # Who acted, and Windows' number for that logon.
        *("actor", "session"),
        # The group, service, task or log that was acted on; the number of a user or group; what is run.
        *("item", "number", "command"),
        "cipher",
    )


class Ftp(streamdet.Kind):
    """An FTP command and its reply. Suricata logs `PASS`, and Zeek only if it is told to."""

    name, logs = "ftp", ("ftp",)
    fields: ClassVar = {
        "command": ("command", "ftp.command"),
        "reply": ("reply_code", "ftp.completion_code"),
        "user": ("user",),
    }
