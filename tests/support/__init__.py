"""What the tests share: makers of media, corpora and features."""
