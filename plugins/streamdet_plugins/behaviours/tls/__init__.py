"""Behaviours of TLS handshakes."""

from streamdet_plugins.behaviours.tls.handshakes import FailedHandshakes, Handshakes

BEHAVIOURS = (FailedHandshakes, Handshakes)
