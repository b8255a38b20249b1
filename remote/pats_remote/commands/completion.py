"""`pats completion SHELL`."""

from argparse import ArgumentParser, Namespace

import shtab

from pats_remote.cli import build_parser


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", nargs="?", default="bash", choices=shtab.SUPPORTED_SHELLS)


def run(options: Namespace) -> None:
    print(shtab.complete(build_parser(), options.shell))
