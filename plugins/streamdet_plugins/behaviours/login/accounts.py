"""New accounts and privileges. Administrators make them too, so most only add to a case."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.login.sessions import ActionSign, does

_NO_SHELL = r"/(?:nologin|false)$"
# Groups whose members are root, or can become root.
_UNIX_ADMINS = r"^(?:root|sudo|wheel|admin|shadow|disk|docker|lxd)$"
# By number, as their names are translated: Administrators, the operators, and Remote Desktop Users.
_LOCAL_ADMINS = r"^S-1-5-32-(?:544|548|549|551|555)$"
# Domain, Schema and Enterprise Admins.
_DOMAIN_ADMINS = r"^S-1-5-21-.*-(?:512|518|519)$"
_SECRETS = r"/etc/g?shadow\b|\bgetent g?shadow\b|/\.ssh/id_[a-z0-9]+(?: |$)"
_LOOKS_ONLY = r"^[^ ]*/(?:ls|stat|test|chmod|chown|chgrp|ssh|scp|rsync|ssh-keygen|ssh-add) "


class NewAccount(ActionSign):
    """A new account that can log in."""

    name, theme, stage, technique, prior = "new_account", "accounts", "persistence", "T1136", 0.03
    says = '{who} created the account "{user}" on {peer}'

    def shows(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(does(records, "new_user") & ~records.matches("command", _NO_SHELL))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-5 if _disguise(record) else self.prior

    def sentence(self, record: Mapping[str, Any]) -> str:
        return super().sentence(record) + _disguise(record)


def _disguise(record: Mapping[str, Any]) -> str:
    if record.get("number") == "0":
        return ", with root's user id"
    return ", named like a computer" * str(record.get("user")).endswith("$")


class NewAdministrator(ActionSign):
    """A new member of a group that rules the host or the domain."""

    name, theme, stage, technique = "new_administrator", "accounts", "persistence", "T1098"
    says = '{who} added "{user}" to the group "{item}" on {peer}'

    def shows(self, records: streamdet.Records) -> np.ndarray:
        if not (joins := does(records, "new_member")).any():
            return joins
        by_number = records.matches("number", f"{_LOCAL_ADMINS}|{_DOMAIN_ADMINS}")
        return np.asarray(joins & (by_number | records.matches("item", _UNIX_ADMINS)))

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 1e-4 if re.match(_DOMAIN_ADMINS, record.get("number", "")) else self.prior


class CredentialFiles(ActionSign):
    """sudo, used on the password hashes or on a private key."""

    name, stage, technique, prior = "credential_files", "theft", "T1003.008", 0.003
    says = '{who} opened stored credentials on {peer}, as "{actor}" through sudo: {command}'

    def shows(self, records: streamdet.Records) -> np.ndarray:
        if not (sudo := does(records, "sudo")).any():
            return sudo
        return np.asarray(
            sudo & records.matches("command", _SECRETS) & ~records.matches("command", _LOOKS_ONLY)
        )
