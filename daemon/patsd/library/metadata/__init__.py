"""Parses tags, and derives, edits and looks up attribute values."""
