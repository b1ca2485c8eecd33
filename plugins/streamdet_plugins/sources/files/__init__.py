"""Files, directories and globs: read once, or followed through rotation and restarts."""
