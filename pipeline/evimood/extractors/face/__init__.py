"""Face tracking, and OpenFace's columns from tracked landmarks or from OpenFace's files."""
