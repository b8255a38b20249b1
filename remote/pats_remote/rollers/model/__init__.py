"""Roller contents, scroll animation and gesture handling, independent of any display."""
