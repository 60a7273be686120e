"""Protocols: who is trained on, who is held out, and what is fitted."""
