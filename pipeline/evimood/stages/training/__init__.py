"""Running a study's experiments, up to the files that the two training stages publish."""
