"""Preference models, fitted on the feedback of one context."""
