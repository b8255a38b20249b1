"""The papers' experiments and their baseline methods. The daemon never imports this package."""
