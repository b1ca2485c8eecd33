"""Message parsers read what travels inside syslog or the journal."""

from streamdet._api.options import Component


class MessageParser(Component):
    """Reads one program's messages."""
