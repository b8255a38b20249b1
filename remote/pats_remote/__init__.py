"""The remotes. They depend on `pats_protocol`, and never on the daemon."""
