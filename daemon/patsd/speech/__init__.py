"""Sentences from metadata, and from text to sound."""
