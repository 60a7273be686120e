"""The kind `speech`."""
