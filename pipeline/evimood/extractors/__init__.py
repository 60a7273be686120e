"""The `Extractor` base class, the registry, and one module or folder for each built-in kind."""
