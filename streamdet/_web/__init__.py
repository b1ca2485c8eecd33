"""The live page and the JSON API. They know a daemon only through its state directory."""
