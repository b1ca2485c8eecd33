"""From alerts to sinks."""
