"""Candidate generation, filters and diversity constraints."""
