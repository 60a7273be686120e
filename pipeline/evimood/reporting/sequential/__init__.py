"""sequential.html."""
