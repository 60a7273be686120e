"""Decoding of audio, video, transcripts and tables."""
