"""From sources' bytes to batches of records, in order."""
