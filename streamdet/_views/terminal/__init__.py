"""Views for a terminal, or as JSON for a pipe."""
