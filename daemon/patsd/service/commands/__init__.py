"""Subcommands of `patsd`. Each module has `main(argv)`."""
