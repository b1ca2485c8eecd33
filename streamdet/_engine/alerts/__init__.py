"""From findings to incidents and alerts, for all kinds of record together."""
