"""A server that keeps its name and changes its address, so that blocking one does not stop it."""

import numpy as np

import streamdet
from streamdet_plugins.behaviours.control.calls import FAST_S
from streamdet_plugins.behaviours.control.channels import CALLS, Channels, ChannelSign

_AN_HOUR_S = 3600


class MovingServer(ChannelSign):
    """A small domain that is called on a quick beat for over an hour, at one address after another."""

    name, kinds, technique, prior, tolerated = "moving_server", CALLS, "T1568.001", 0.1, 4
    says = "{who} followed {peer} to {value} addresses {when}"
    met, addresses = streamdet.Seen("1d", 1 << 14), streamdet.Tally("1d", 1 << 12)

    def measure(self, records: streamdet.Records) -> streamdet.Count | np.ndarray:
        channel = records.tracked(Channels)
        # Vendors spread their load too, but are polled less often, or have many host names.
        is_quick = (channel.on_the_beat > 0) & (channel.period_s <= FAST_S)
        among = is_quick & channel.peer.is_named & ~channel.peer.is_established
        if not among.any():
            return np.zeros(len(records))
        key = records.key("src", channel.peer.key)
        is_new = self.met.first(records, records.key(key, "dst"), among)
        is_lasting = channel.on_the_beat * channel.period_s > _AN_HOUR_S
        return self.addresses.add(records, key, is_new).where(among & is_lasting)
