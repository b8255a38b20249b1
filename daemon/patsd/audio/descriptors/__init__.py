"""Signal descriptors, one module per feature family."""
