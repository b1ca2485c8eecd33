"""What sudo and the shadow utilities say about accounts and privileges."""

from __future__ import annotations

from typing import ClassVar

from streamdet_plugins.messages.logins import LoginParser

_PATTERNS = {
    r"^new user: name=(?P<user>[^ ,]+), (?i:uid)=(?P<number>[0-9]+),.* shell=(?P<command>[^ ,]*)": "new_user",
    r"^add [`'](?P<user>[^ ']+)' to group [`'](?P<item>[^']+)'": "new_member",
    r"^user (?P<user>[^ ]+) added by [^ ]+ to group (?P<item>[^ ]+)": "new_member",
    # A refusal has its reason before the first of these fields.
    r"^ *(?P<actor>[^ ]+) : (?:HOST|TTY|PWD)=.*?USER=(?P<user>[^ ]+) ; .*?COMMAND=(?P<command>.*)": "sudo",
}


class Accounts(LoginParser):
    """New users, new members of groups, and commands run through sudo."""

    name, program = "accounts", ("useradd", "adduser", "usermod", "gpasswd", "sudo")
    pattern: ClassVar = {
        pattern: {"login": "aside", "action": action} for pattern, action in _PATTERNS.items()
    }
