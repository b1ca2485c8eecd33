"""How a running daemon is doing: health, metrics and systemd."""
