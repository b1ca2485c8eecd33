"""Shows what a state directory holds: on a terminal, as JSON and as a page. Imports nothing heavy."""
