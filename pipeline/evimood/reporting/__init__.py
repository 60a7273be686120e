"""HTML pages and figures, drawn from stored results only."""
