"""Data, floods and mail that leave the site."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.control.channels import FLOWS, Channels, ChannelSign
from streamdet_plugins.behaviours.host_sign import HostSign
from streamdet_plugins.kinds.flow_counts import FlowCounts
from streamdet_plugins.kinds.peers import CONNECTION, Peers

_LOPSIDED = 10
_FLOOD_BYTES_PER_S = 1e6  # more than a video call sends
_FLOOD_PACKETS_PER_S = 1000
_FLOOD_CALLS = 2000


class RareUpload(ChannelSign):
    """A host sends a peer far more than it gets, by any protocol."""

    name, kinds, reported_as, stage, technique = "lopsided", (*FLOWS, "http"), "upload", "theft", "T1041"
    theme, prior, tolerated, unit = "upload", 0.03, 1e6, "bytes"
    says = "{who} sent {value} to {peer} {when}, and got {got:bytes} back"

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        channel = records.tracked(Channels)
        records.note(got=channel.received)
        # What is never answered is a flood, or a stream of logs or measurements.
        is_answered = channel.failures < channel.calls
        return channel.count(channel.sent, is_answered & (channel.sent > _LOPSIDED * channel.received))

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        if record["established"]:  # photos, backups and calls go to large services
            return 0.3 * math.sqrt(record["value"] / self.tolerated)
        return self.prior / 3 if record["lone"] else self.prior


class FtpUpload(streamdet.Sign):
    """A file, however small, that is stored on an outside FTP server. Stealers still send passwords so."""

    name, kinds, reported_as, theme, stage = "ftp_upload", ("ftp",), "upload", "upload", "theft"
    technique, prior, fields = "T1048.003", 1e-4, CONNECTION | {"file": ("arg", "ftp.command_data")}
    says = '{who} stored "{file}" on {peer} by FTP'

    def measure(self, records: streamdet.Records) -> np.ndarray:
        peer = records.tracked(Peers)
        records.note(established=peer.is_established)
        is_stored = records.matches("command", "(?i)^(?:STOR|STOU|APPE)$") & (records.number("reply") < 400)
        return np.asarray(peer.is_outbound & is_stored)

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.tracked(Peers).name

    def prior_of(self, record: Mapping[str, Any]) -> float:
        return 0.01 if record["established"] else self.prior

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says if "file" in record else self.says.replace('"{file}"', "a file")


class Flood(ChannelSign):
    """A torrent of packets or calls at one outside address, which does not answer."""

    name, kinds, reported_as, stage, technique, prior = "flood", FLOWS, "flood", "impact", "T1498.001", 1e-4
    says = "{who} flooded {peer} {on_port} with {bytes_out:bytes} in {duration:seconds}, unanswered"
    calls = streamdet.Tally("1m")

    def measure(self, records: streamdet.Records) -> np.ndarray:
        flows, duration = records.tracked(FlowCounts), records.number("duration")
        unanswered = records.tracked(Channels).peer.is_outbound & (flows.failed > 0)
        is_torrent = (duration >= 10) & (
            (records.number("bytes_out") > _FLOOD_BYTES_PER_S * duration)
            | (records.number("packets") > _FLOOD_PACKETS_PER_S * duration)
        )
        calls = self.calls.add(records, records.key("src", "dst", flows.service), unanswered).value
        records.note(is_torrent=is_torrent, calls=calls)
        return np.asarray(unanswered & (is_torrent | (calls > _FLOOD_CALLS)))

    def sentence(self, record: Mapping[str, Any]) -> str:
        if not record["is_torrent"]:
            return "{who} flooded {peer} {on_port} with about {calls:count} calls a minute, unanswered"
        return (
            self.says
            if "bytes_out" in record
            else self.says.replace("{bytes_out:bytes}", "{packets:count} packets")
        )


class FloodOnTarget(streamdet.Sign):
    """A torrent of empty calls at one service, from outside or from sources that are likely to be forged."""

    name, kinds, reported_as, stage, technique = "flood_on_target", FLOWS, "flood", "impact", "T1498.001"
    prior, tolerated, learns = 1e-5, _FLOOD_CALLS, False
    check = "Check whether the service still answers, and filter the traffic where it enters."
    says = "{who} is being flooded {on_port}: {value} empty calls {when}"
    calls, sources = streamdet.Tally("1m", 1 << 14), streamdet.Tally("1m", 1 << 14)
    met = streamdet.Seen("10m", 1 << 14)

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        flows = records.tracked(FlowCounts)
        target = records.key("dst", flows.service)
        is_empty = ((flows.failed > 0) | (records.number("bytes_in", np.inf) == 0)) & ~records.to_group
        calls = self.calls.add(records, target, among=is_empty)
        if not (is_torrent := is_empty & (calls.value > _FLOOD_CALLS / 2)).any():
            return np.zeros(len(records))
        is_new = self.met.first(records, records.key("src", target), is_torrent)
        sources = self.sources.add(records, target, is_new).value
        records.note(is_inbound=~records.from_inside)
        # A few inside hosts answer for their own floods, and a dead server's clients try it far more slowly.
        return calls.where(is_torrent & (~records.from_inside | (sources > _FLOOD_CALLS / 4)))

    def sentence(self, record: Mapping[str, Any]) -> str:
        return self.says + (
            " from outside" if record["is_inbound"] else " from inside addresses that may be forged"
        )

    def host(self, records: streamdet.Records) -> pl.Series:
        return records.text("dst")

    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.text("dst").clear(len(records))


class MassMail(HostSign):
    """A host delivers mail to many outside servers by itself, as only a mail server should."""

    name, kinds, reported_as, stage, technique = "mass_mail", FLOWS, "spam", "impact", "T1496"
    prior, tolerated = 0.002, 15
    says = "{who} called {value} outside mail servers {when}"
    called, servers = streamdet.Seen("1d", 1 << 14), streamdet.Tally("1h", 1 << 12)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        is_mail = records.tracked(Channels).is_on & (records.number("dst_port") == 25)
        is_new = self.called.first(records, records.key("src", "dst"), is_mail)
        return self.servers.add(records, records.key("src"), is_new).where(is_new)
