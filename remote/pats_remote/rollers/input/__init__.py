"""Input devices, the key map and gesture recognition."""
