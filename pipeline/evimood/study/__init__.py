"""Making, editing and checking a study folder."""
