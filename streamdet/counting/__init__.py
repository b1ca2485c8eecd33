"""Bounded counters."""
