"""The four kinds of feature: voice, face, appearance and text."""
