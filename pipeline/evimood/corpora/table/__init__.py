"""The `table` format: a user's own list of recordings."""
