"""The pygame window and its renderers."""
