"""Event time that can be relied on, whatever the senders' clocks say."""

from streamdet._engine.clock.clock import Clock
from streamdet._engine.clock.timeline import Timeline, times_of

__all__ = ["Clock", "Timeline", "times_of"]
