"""Zeek's logs, tab-separated or as JSON."""
