"""Peers that are not like the services that people use: without a name, a certificate or other callers."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.channels import (
    CALLS,
    FEW_HOSTS,
    FLOWS,
    Channels,
    ChannelSign,
    is_answered,
)
from streamdet_plugins.kinds.files import SelfSigned
from streamdet_plugins.kinds.peers import ADDRESS

A_FEW_CALLS = 3
_LEAST_NAMED = 3
# Countries' and the first generic ones. The hundreds added since carry little ordinary traffic.
_OLD_ENDINGS = "..|com|net|org|edu|gov|mil|int|info|biz"


class _Nameless(ChannelSign):
    theme, technique, prior = "nameless", "T1071.001", 0.05


class BareAddress(_Nameless):
    """A web request to an address in place of a name."""

    name, kinds = "bare_address", ("http",)
    says = "{who} asked {peer} for {path} by its bare address"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        peer = records.tracked(Channels).peer
        is_bare = records.matches("name", ADDRESS) & (records.text("path") != "").to_numpy()
        return np.asarray(peer.is_outbound & is_bare & ~peer.is_resolved)


class NoServerName(_Nameless):
    """A TLS handshake that names no server, with an address that was never looked up."""

    name, kinds, technique = "no_server_name", ("tls",), "T1573"
    says = "{who} began TLS with {peer} without naming a server"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        peer, history = records.tracked(Channels).peer, records.text("history")
        # The name is in the client's hello, which a sensor that joins late or sees one side has missed.
        saw_hello = ((history == "") | history.str.contains("C")).to_numpy() & (records.number("failed") == 0)
        is_nameless = ((records.text("name") == "") | records.text("name").str.contains(ADDRESS)).to_numpy()
        return np.asarray(peer.is_outbound & saw_hello & is_nameless & ~peer.is_resolved)


class Unresolved(_Nameless):
    """An address that was in no DNS answer, where the logs do show most of the host's lookups."""

    name, kinds, technique, prior = "unresolved", FLOWS, "T1071", 0.2
    says = "{who} reached {peer} without looking it up"
    met, named = streamdet.Tally("1d"), streamdet.Tally("1d")

    def measure(self, records: streamdet.Records) -> np.ndarray:
        channel, host = records.tracked(Channels), records.key("src")
        is_first = (channel.calls == 1) & (channel.span_s == 0)
        met, named = (
            tally.add(records, host, among).value
            for tally, among in ((self.met, is_first), (self.named, is_first & channel.peer.is_resolved))
        )
        lookups_are_seen = (named >= _LEAST_NAMED) & (2 * named > met)
        return np.asarray(is_in_use(records) & ~channel.peer.is_resolved & lookups_are_seen)


class SelfSignedServer(ChannelSign):
    """An outside server whose certificate is its own issuer."""

    name, kinds, technique, prior = "self_signed", ("tls",), "T1587.003", 0.02
    says = "{who} accepted a self-signed certificate from {peer}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        return np.asarray(records.tracked(SelfSigned) & is_answered(records))


class MisnamedCertificate(ChannelSign):
    """A small site whose certificate is for another name."""

    name, kinds, theme, technique, prior = "misnamed_certificate", ("tls",), "self_signed", "T1587.003", 0.1
    says = "{who} accepted a certificate for another name from {peer}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        is_misnamed = (records.text("name_matches") == "false").to_numpy()
        return np.asarray(is_misnamed & is_answered(records) & records.tracked(Channels).peer.is_lone)


class RarePeer(ChannelSign):
    """A domain with no host names, which hardly anyone else here uses; or a peer that is new to the site."""

    name, kinds, technique, prior, rated_by = "rare_peer", CALLS, "T1583.001", 0.15, ("ending",)
    says = "{who} is about the only host that uses {peer}"

    def measure(self, records: streamdet.Records) -> np.ndarray:
        channel = records.tracked(Channels)
        is_small = channel.peer.is_lone | ((channel.is_new > 0) & ~channel.peer.is_established)
        is_rare = channel.peer.is_outbound & is_small & (channel.callers <= FEW_HOSTS)
        shown = np.asarray(is_in_use(records) & is_rare)
        if shown.any():
            records.note(is_new=channel.is_new, ending=channel.peer.domain.str.extract(r"([^.]*)$"))
        return shown

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        if not record["lone"]:
            return 0.3
        is_recent_ending = not re.fullmatch(_OLD_ENDINGS, record["ending"])
        return self.prior / (2 if record["is_new"] else 1) / (3 if is_recent_ending else 1)

    def sentence(self, record: Mapping[str, Any]) -> str:
        return "{who} is the first host here to use {peer}" if record["is_new"] else self.says


def is_in_use(records: streamdet.Records) -> np.ndarray:
    """More than a passing contact, of which a host has hundreds: calls over minutes, or much time or data."""
    channel = records.tracked(Channels)
    is_large = (records.number("duration") > 300) | (channel.sent > 1e6)
    return np.asarray(channel.is_on & ((channel.minutes >= A_FEW_CALLS) | is_large))
