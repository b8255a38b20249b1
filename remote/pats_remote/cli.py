"""The `pats` command line."""

import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from importlib import import_module
from pathlib import Path

import msgspec

from pats_protocol import __version__
from pats_protocol.client import Remote
from pats_protocol.errors import PatsError
from pats_protocol.suggestions import describe_unknown_verb
from pats_protocol.terminal import CommandParser, sanitize_text
from pats_protocol.verbs import VERBS
from pats_remote.commands.lookup import run_lookup_with_progress
from pats_remote.help_text import HIDDEN_VERBS, format_overview
from pats_remote.output import print_result
from pats_remote.progress import is_progress_enabled
from pats_remote.room_resolver import resolve_room
from pats_remote.verb_arguments import add_verb_arguments, extract_verb_arguments

DEFAULT_VERB = "status"
LOCAL_COMMANDS: dict[str, tuple[str, str]] = {
    "rooms": ("commands.rooms", "List the rooms on this network."),
    "pair": ("commands.pair", "Pair this machine with a room, by a code from `invite`."),
    "panel": ("panel.command", "Serve a room's touch panel from this machine."),
    "rollers": ("rollers", "Browse and play with four rollers and a trackball, with or without a screen."),
    "completion": ("commands.completion", "Print a script that completes pats in your shell."),
    "export": ("commands.table_export", "Write the song table, with every attribute of every song."),
    "import": ("commands.table_import", "Take in a song table: your own attributes, or those of `patsd analyse`."),
    "learn": ("commands.learn", "Rate playlists that you already have: MPD's stored ones, or M3U files."),
}
"""Each command's module, which defines `add_arguments(parser)` and `run(options)`, and its help text.

A local command overrides the verb of the same name.
"""

_CONNECTION_OPTIONS = {
    "broker": (str, "URL", "mqtt[s]://[USER@]HOST:PORT (default: the one in the state directory)"),
    "room": (str, "NAME", "which room, if the broker has several"),
    "state": (Path, "DIR", "the state directory of patsd, or of a pairing"),
    "broker-password-file": (Path, "FILE", "holds the broker's password"),
    "broker-ca-file": (Path, "FILE", "the certificate to trust for mqtts://"),
}


def get_summaries() -> dict[str, str]:
    summaries = {name: (verb_type.__doc__ or "").split("\n")[0] for name, verb_type in VERBS.items()}
    return summaries | {name: summary for name, (_, summary) in LOCAL_COMMANDS.items()}


def build_parser(selected_verb: str | None = None) -> ArgumentParser:
    """Build the subparser of `selected_verb`, or of all public verbs, which takes longer than running a command."""
    common, summaries = _build_common_parser(), get_summaries()
    parser = _build_root_parser()
    subparsers = parser.add_subparsers(dest="verb", metavar="VERB", prog="pats")
    for name in [selected_verb] if selected_verb else [name for name in summaries if name not in HIDDEN_VERBS]:
        summary = summaries[name]
        subparser = subparsers.add_parser(name, help=summary.replace("%", "%%"), description=summary, parents=[common])
        if name not in LOCAL_COMMANDS:
            add_verb_arguments(subparser, VERBS[name])
        elif selected_verb:
            import_module(f"pats_remote.{LOCAL_COMMANDS[name][0]}").add_arguments(subparser)
    return parser


def _build_root_parser(description: str | None = None) -> CommandParser:
    parser = CommandParser(
        prog="pats",
        usage="pats [VERB] [ARGUMENT ...]",
        description=description,
        formatter_class=RawDescriptionHelpFormatter,
        parents=[_build_common_parser()],
    )
    parser.add_argument("--version", action="version", version=f"pats {__version__}")
    parser.set_defaults(verb=DEFAULT_VERB)
    return parser


def _build_common_parser() -> CommandParser:
    parser = CommandParser(prog="pats", add_help=False, allow_abbrev=False)
    group = parser.add_argument_group("connection and output")
    for name, (value_type, metavar, description) in _CONNECTION_OPTIONS.items():
        group.add_argument(f"--{name}", type=value_type, metavar=metavar, help=description, default=SUPPRESS)
    group.add_argument("--json", action="store_true", help="print the result as JSON", default=SUPPRESS)
    return parser


def parse_arguments(argv: list[str]) -> Namespace:
    options = Namespace(json=False)
    for name, (value_type, _, _) in _CONNECTION_OPTIONS.items():
        key = name.replace("-", "_")
        value = os.environ.get(f"PATSD_{key.upper()}")
        setattr(options, key, value_type(value) if value else None)
    options, remaining = _build_common_parser().parse_known_args(argv, options)
    if remaining[:1] == ["help"]:
        remaining = [*remaining[1:2], "--help"]
    verb, *arguments = remaining or [DEFAULT_VERB]
    summaries = get_summaries()
    if verb.startswith("-"):
        description = f"Control a patsd jukebox.\n\n{format_overview(summaries)}"
        return _build_root_parser(description).parse_args(remaining, options)
    if verb not in summaries:
        _build_root_parser().error(describe_unknown_verb(verb, summaries))
    return build_parser(verb).parse_args([verb, *arguments], options)


def run_verb(options: Namespace) -> None:
    verb_type = VERBS[options.verb]
    arguments = extract_verb_arguments(options, verb_type)
    with Remote(resolve_room(options)) as remote:
        if options.verb == "lookup" and is_progress_enabled(options):
            print_result(run_lookup_with_progress(remote, arguments), options)
            return
        result = remote.call(options.verb, **arguments)
    # The JSON output keeps the fields that a newer server has added.
    print_result(result if options.json else verb_type.parse_result(result), options)


def main() -> None:
    options = parse_arguments(sys.argv[1:])
    try:
        if options.verb in LOCAL_COMMANDS:
            import_module(f"pats_remote.{LOCAL_COMMANDS[options.verb][0]}").run(options)
        else:
            run_verb(options)
    except PatsError as error:
        if options.json:
            print(msgspec.json.encode({"error": {"code": error.code, "message": str(error)}}).decode())
        sys.exit(f"pats: {sanitize_text(error)}")
    except UnicodeEncodeError:
        sys.exit("pats: an argument or the terminal is not UTF-8")
    except KeyboardInterrupt, BrokenPipeError:
        os._exit(130)  # flushing a broken pipe at exit would raise again
