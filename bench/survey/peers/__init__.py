"""Vectorised numpy programs for what no library does fast. None of them checks its input."""
