"""Web requests that no page led to."""

import streamdet
from streamdet_plugins.behaviours.control.channels import Channels, ChannelSign
from streamdet_plugins.behaviours.host_sign import HostSign

_SCRIPT = r"(?i)^[^?]*\.(?:php|aspx?|jsp|cgi)(?:\?|$)"
_INDEX = r"(?i)/(?:index|default)\.[a-z]+(?:\?|$)"


class BlindPosts(ChannelSign):
    """Posts in plain HTTP with no referring page, other than certificate checks."""

    name, kinds, technique, prior = "blind_posts", ("http",), "T1071.001", 0.1
    says = "{who} posted to {peer} {value} times {when} in plain HTTP, such as at {path}"
    posts = streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        peer = records.tracked(Channels).peer
        is_check = records.matches("content", "ocsp") | records.matches("name", "ocsp")
        is_blind = (records.text("method") == "POST") & ~records.text("referrer").str.contains("://")
        posted = peer.is_outbound & is_blind.to_numpy() & ~is_check
        posts = self.posts.add(records, records.key("src", peer.key), posted)
        return posts.where(posted & (posts.value >= 4))


class OnePathManySites(HostSign):
    """The same script is asked of one unrelated domain after another, as in a search for a live server."""

    name, kinds, reported_as = "one_path_many_sites", ("http",), "generated_domains"
    stage, technique, prior, tolerated = "control", "T1008", 0.001, 8
    says = "{who} asked {value} unrelated domains for {script} {when}, such as {name}"
    asked, domains = streamdet.Seen("1h"), streamdet.Tally("1h")

    def measure(self, records: streamdet.Records) -> streamdet.Count:
        peer, script = records.tracked(Channels).peer, records.text("path").str.replace(r"\?.*", "")
        records.note(script=script)
        among = (
            peer.is_outbound
            & peer.is_named
            & records.matches("path", _SCRIPT)
            & ~records.matches("path", _INDEX)
        )
        key = records.key("src", script)
        is_new = self.asked.first(records, records.key(key, peer.key), among & ~peer.is_established)
        return self.domains.add(records, key, is_new).where(is_new)
