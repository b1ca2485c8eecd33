"""Lookups in DNS blocklists, which ask a new name for each sender that a mail server meets."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.names.domains import Domains

# An address backwards, and then a short zone (RFC 5782). Lists that need a key put it before the zone.
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
_ADDRESS = rf"^(?:(?:{_OCTET}\.){{4}}|(?:[0-9a-f]\.){{32}})"
# These also list domains and hashes. Whoever tunnels needs a domain of his own.
_OPERATORS = (
    *("spamhaus.org", "spamhaus.net", "surbl.org", "uribl.com", "spamcop.net", "dnswl.org", "abusix.zone"),
    *("barracudacentral.org", "mailspike.net", "rspamd.com", "spameatingmonkey.net", "senderscore.com"),
    *("msbl.org", "sorbs.net"),
)


class BlocklistLookups(streamdet.Tracker[np.ndarray]):
    """Only the address may change from one to the next, or a tunnel could pass for a list."""

    name = "blocklist_lookups"
    zones = streamdet.Seen("7d", 1 << 12)

    def measure(self, records: streamdet.Records) -> np.ndarray:
        is_lookup = records.matches("name", _ADDRESS)
        if is_lookup.any():
            zone = records.key("entity", records.text("name").str.replace(_ADDRESS, ""))
            is_lookup &= ~self.zones.first(records, zone, is_lookup)
        return np.asarray(is_lookup | records.tracked(Domains).domains.is_in(_OPERATORS).to_numpy())
