"""Subcommands of `pats` that need local files or the network, in addition to a verb."""
