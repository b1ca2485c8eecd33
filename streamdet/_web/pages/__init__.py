"""The views of the live page, a module each."""
