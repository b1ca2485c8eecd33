"""From surprises to findings."""
