"""Finds and loads plugins."""
