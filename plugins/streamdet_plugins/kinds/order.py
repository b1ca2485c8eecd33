"""The order in which kinds are read, so that each finds what the others have said of its connections."""

LEASES, CERTIFICATES, LOOKUPS, HANDSHAKES, REQUESTS, FILES = range(-6, 0)
