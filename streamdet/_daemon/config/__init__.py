"""Settings: the TOML file, flags, units and secrets."""
