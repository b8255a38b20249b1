"""The daemon's live state and the controllers that change it. Used only on the event loop."""
