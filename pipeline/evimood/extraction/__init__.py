"""The engine that runs extractors: planning, running and publishing."""
