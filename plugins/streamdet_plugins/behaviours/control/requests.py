"""Web requests that no page led to."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.channels import Channels, ChannelSign, is_unled_browser
from streamdet_plugins.behaviours.host_sign import HostSign

_SCRIPT = r"(?i)^[^?]*\.(?:php|aspx?|jsp|cgi)(?:\?|$)"
_FOLDER_WITH_QUERY = r"^/[^?]+/\?."
_INDEX = r"(?i)/(?:index|default)\.[a-z]+(?:\?|$)"
_CODE = r"(?i)^[^?]*\.(?:m?js|css|woff2?)(?:\?|$)"
_A_FEW_FILES = 8


class BlindPosts(ChannelSign):
    """Posts in plain HTTP with no referring page, other than certificate checks."""

    name, kinds, technique, prior = "blind_posts", ("http",), "T1071.001", 0.1
    says = "{who} posted to {peer} {value} times {when} in plain HTTP, such as at {path}"
    posts = streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        peer = records.tracked(Channels).peer
        is_blind = (records.text("method") == "POST") & ~records.text("referrer").str.contains("://")
        posted = peer.is_outbound & is_blind.to_numpy() & ~_is_certificate_check(records)
        posts = self.posts.add(records, records.key("src", peer.key), posted)
        return posts.where(posted & (posts.value >= 4))


class PosingAsBrowser(ChannelSign):
    """Request after request in a browser's name, where a browser would say which page led to them."""

    name, kinds, theme, technique = "posing_as_browser", ("http",), "blind_posts", "T1071.001"
    prior, tolerated = 0.1, 20
    says = "{who} sent {peer} {value} requests {when} in a browser's name that no page led to, such as {path}"
    unled, led, posts, files = (streamdet.Tally("6h", 1 << 14) for _ in range(4))
    fetched = streamdet.Seen("6h", 1 << 15)

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        channel, status = records.tracked(Channels), records.number("status")
        key = records.key("src", channel.peer.key, "agent")
        led = self.led.add(records, key, (records.text("referrer") != "").to_numpy()).value
        # What is refused is probing.
        among = channel.is_on & is_unled_browser(records) & (status >= 200) & (status < 300)
        among &= ~channel.peer.is_established & ~_is_certificate_check(records)
        file = records.key(key, records.text("path").str.replace(r"\?.*", ""))
        is_new_code = self.fetched.first(records, file, among & records.matches("path", _CODE))
        posts = self.posts.add(records, key, among & (records.text("method") == "POST").to_numpy()).value
        records.note(is_varied=(self.files.add(records, key, is_new_code).value > _A_FEW_FILES) & (posts > 1))
        return self.unled.add(records, key, among).where(among & (led < 1) & (channel.minutes >= 5))

    def alone_prior(self, record: Mapping[str, Any]) -> float:
        """Only a page needs scripts and styles. Fetched between posts, and with no page, they are cover."""
        return 1e-3 if record["is_varied"] else float(self.prior * record["value"] / self.tolerated)


class OnePathManySites(HostSign):
    """The same script is asked of one unrelated domain after another, as in a search for a live server."""

    name, kinds, reported_as = "one_path_many_sites", ("http",), "generated_domains"
    stage, technique, prior, tolerated = "control", "T1008", 1e-4, 8
    says = "{who} asked {value} unrelated domains for {script} {when}, such as {name}"
    asked, domains = streamdet.Seen("1h"), streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        peer, script = records.tracked(Channels).peer, records.text("path").str.replace(r"\?.*", "")
        records.note(script=script)
        is_script = records.matches("path", _SCRIPT) & ~records.matches("path", _INDEX)
        is_script |= records.matches("path", _FOLDER_WITH_QUERY) & (records.text("referrer") == "").to_numpy()
        among = peer.is_outbound & peer.is_named & is_script
        key = records.key("src", script)
        is_new = self.asked.first(records, records.key(key, peer.key), among & ~peer.is_established)
        return self.domains.add(records, key, is_new).where(is_new)


def _is_certificate_check(records: streamdet.Records) -> np.ndarray:
    return np.asarray(records.matches("content", "ocsp") | records.matches("name", "ocsp"))
