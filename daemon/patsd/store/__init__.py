"""Persists user actions and song attributes in SQLite. All learned models are derived from them."""
