"""Embeddings of aligned face crops, by the backbone that the user chooses."""
