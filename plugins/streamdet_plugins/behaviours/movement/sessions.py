"""The first remote session between two inside hosts, and more tries at one than a person makes."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

import streamdet
from streamdet_plugins.behaviours.movement.base import ADMINISTRATION, DAY_S, ENOUGH, Movement, Sweep

_SESSION_BYTES = 10_000  # a handshake and a refused password take less
_FEW_CLIENTS = 4  # a host with more is there to be used, as a terminal server or an event collector is
_SETTLED_S = 7 * DAY_S  # until then, everything is a first time
_NEWCOMER_SHARE = 0.05  # most first sessions with a peer come from hosts that have had others
_VISITOR_PRIOR = 1e-3  # the Internet tries every open desktop


class _FirstSession(Movement):
    reported_as, theme = "remote_administration", ADMINISTRATION
    ports: ClassVar[tuple[int, ...]]
    protocol: ClassVar[str]
    says = "{who} opened its first {protocol} session to {peer}"
    pairs, hosts = streamdet.Seen("30d", 1 << 15), streamdet.Seen("30d", 1 << 13)
    clients = streamdet.Tally("30d", 1 << 13)

    def in_own_log(self, records: streamdet.Records) -> np.ndarray:
        """Of the records of the protocol's own log, those that may be sessions."""
        return (records.text("succeeded") == "true").to_numpy()

    def shows(self, records: streamdet.Records) -> np.ndarray:
        if records.kind != "flow":
            return self.in_own_log(records)
        shown = np.isin(records.number("dst_port"), self.ports)
        if shown.any():
            sent, received = records.number("bytes_out"), records.number("bytes_in")
            shown &= (received > 0) & (sent + received > _SESSION_BYTES)
        return shown

    def measure(self, records: streamdet.Records) -> np.ndarray:
        session = self.shows(records)
        if not session.any():
            return session
        session = session & records.from_inside & records.to_inside
        is_first = self.pairs.first(records, records.key("src", "dst"), session)
        is_newcomer = self.hosts.first(records, records.entities, session) & (records.clock > _SETTLED_S)
        records.note(**{f"new_to_{self.name}": is_newcomer})
        is_private = self.clients.add(records, records.key("dst"), is_first).value <= _FEW_CLIENTS
        return np.asarray(self.practice.is_new_to(records, session) & is_first & is_private)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior * (_NEWCOMER_SHARE if record.get(f"new_to_{self.name}") else 1)

    def sentence(self, record: Mapping[str, Any]) -> str:
        says = self.says.replace("{protocol}", self.protocol)
        return f"{says}, and has had none with any other host" if record.get(f"new_to_{self.name}") else says


class FirstRdp(_FirstSession):
    """Remote Desktop between two inside hosts that had not used it."""

    name, kinds, prior, technique = "first_rdp", ("flow", "rdp"), 0.01, "T1021.001"
    ports, protocol = (3389,), "Remote Desktop"

    def in_own_log(self, records: streamdet.Records) -> np.ndarray:
        return records.text("result").is_in(("", "encrypted", "Success")).to_numpy()


class FirstWinRm(_FirstSession):
    """WinRM, which carries remote PowerShell, between two inside hosts that had not used it."""

    name, kinds, prior, technique = "first_winrm", ("flow", "http"), 3e-3, "T1021.006"
    ports, protocol = (5985, 5986), "WinRM"

    def in_own_log(self, records: streamdet.Records) -> np.ndarray:
        # Forwarded events go to paths below this one.
        return np.asarray(
            records.matches("path", r"(?i)^/wsman/?(?:\?|$)") & (records.number("status") == 200)
        )


class FirstSsh(_FirstSession):
    """SSH between two inside hosts that had not used it."""

    name, kinds, prior, technique = "first_ssh", ("flow", "ssh"), 0.03, "T1021.004"
    ports, protocol = (22,), "SSH"


class FirstVnc(_FirstSession):
    """VNC between two inside hosts that had not used it."""

    name, kinds, prior, technique = "first_vnc", ("flow", "vnc"), 0.01, "T1021.005"
    ports, protocol = (5900, 5901), "VNC"


class DesktopAttempts(Sweep):
    """Remote Desktop or VNC opened faster than people do: a scan, or guessing that encryption hides."""

    name, kinds, prior, technique, stage = "desktop_attempts", ("rdp", "vnc"), ENOUGH, "T1110", "discovery"
    reported_as, theme, tolerated = "password_guessing", "login", 20
    says = "{who} opened {value} remote desktop connections {when}, such as to {dst}"
    things, met = streamdet.Tally("1m", 1 << 12), streamdet.Seen("10s", 1 << 15)

    def thing(self, records: streamdet.Records) -> np.ndarray:
        return records.key("src_port", "dst")  # Suricata logs each step of a connection

    def shows(self, records: streamdet.Records) -> np.ndarray:
        records.note(is_inside=records.from_inside)
        return np.ones(len(records), bool)

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return self.prior if record["is_inside"] else _VISITOR_PRIOR
