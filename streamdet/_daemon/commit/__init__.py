"""The one commit point, and each part that is written in it."""
