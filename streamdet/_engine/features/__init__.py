"""From batches of records to rows of features, and from a strange row back to words."""
