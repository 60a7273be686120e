"""severity.html."""
