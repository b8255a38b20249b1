"""The paper's swarm, which maintains an approximate nearest-neighbor graph."""
