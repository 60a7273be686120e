"""One reader for each corpus, all giving the same manifest."""
