"""The kind `text`."""
