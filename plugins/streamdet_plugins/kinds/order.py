"""The order in which kinds are read, so that each finds what the others have said of its connections."""

CERTIFICATES, LOOKUPS, HANDSHAKES, REQUESTS, FILES = range(-5, 0)
