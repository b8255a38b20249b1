"""Entry point of `pats` and of `python -m pats_remote`."""

from pats_remote.cli import main

if __name__ == "__main__":
    main()
