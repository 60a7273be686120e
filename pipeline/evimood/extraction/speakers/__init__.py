"""Telling the participant from the interviewer by their voices, across a whole corpus."""
