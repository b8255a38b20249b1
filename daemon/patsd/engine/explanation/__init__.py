"""Text for the listener that describes the fitted models. Nothing here affects a ranking."""
