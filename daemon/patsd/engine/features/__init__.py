"""Numeric and sparse encodings of a library's attributes."""
