"""Finds plugins that do not return, and sets them aside."""
