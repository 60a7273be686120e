"""Learning corpus after corpus without keeping the old data."""
