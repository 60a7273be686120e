"""params.yaml as frozen, typed sections, with the names that it allows."""
