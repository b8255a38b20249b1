"""`patsd evaluate`: runs the papers' experiments on a song table with listeners, or on the user's history."""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from pats_protocol.client import Remote, fetch_table
from pats_protocol.connection_config import ConnectionConfig
from pats_protocol.errors import BadArgument, PatsError, describe_error
from pats_protocol.terminal import CommandParser, add_flag
from patsd.engine.journeys import Rating
from patsd.evaluation import journey_datasets, journeys, listeners, playlists, radio, report, trees
from patsd.library import Library
from patsd.service.installation import find_settings
from patsd.service.settings_loader import FIELDS
from patsd.store.database import DATABASE_FILE_NAME, Database
from patsd.store.history import HistoryStore
from patsd.store.ratings import RatingStore

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def main(argv: list[str]) -> None:
    options = _build_parser().parse_args(argv)
    if not 1 <= options.trials <= 1000:
        raise BadArgument(f"--trials must be from 1 to 1000, not {options.trials}")
    if options.plot and not (options.plot.suffix.lower() in PLOT_SUFFIXES and options.plot.parent.is_dir()):
        raise BadArgument(
            f"--plot needs a {', '.join(PLOT_SUFFIXES)} file in an existing directory, not {options.plot}"
        )
    if sum(map(bool, (options.plot, options.radio, options.journeys or options.playlists))) > 1:
        raise BadArgument("--plot, --radio and --journeys are mutually exclusive")
    if options.plot and not find_spec("matplotlib"):
        raise PatsError("--plot needs the `evaluate` extra of patsd; to add it, run: pip install matplotlib")
    if options.journeys or options.playlists:
        results = _evaluate_journeys(options)
        (_print_json if options.json else report.print_journey_results)(results)
    elif options.radio:
        (_print_json if options.json else report.print_radio_results)(radio.evaluate_radio(_load_suites(options)))
    else:
        _evaluate_playlists(options)


def _build_parser() -> ArgumentParser:
    parser = CommandParser(prog="patsd evaluate", description="Measure how well patsd learns, against baselines.")
    parser.add_argument("table", nargs="?", type=Path, help="a song table (default: the running jukebox's library)")
    parser.add_argument("--encoding", metavar="NAME", help="the song table's text encoding (default: detected)")
    parser.add_argument("--listeners", type=Path, metavar="JSON", help="who likes what (default: your own history)")
    parser.add_argument("--radio", action="store_true", help="measure a long radio and a change of preference instead")
    parser.add_argument("--journeys", action="store_true", help="measure journeys instead, on your rated playlists")
    parser.add_argument("--playlists", type=Path, metavar="JSON", help="measure journeys instead, on these playlists")
    for name in ("state", "config"):
        add_flag(parser, FIELDS[name], f"setting.{name}")
    parser.add_argument("--trials", type=int, metavar="N", default=6, help="for each listener (default: 6)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the results, as .png, .svg or .pdf")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    return parser


def _print_json(results: object) -> None:
    print(msgspec.json.encode(results).decode())


def _evaluate_playlists(options: Namespace) -> None:
    suites = _load_suites(options)
    playlist_results = playlists.compare_variants(suites, options.trials)
    tree_results = trees.compare_builders(suites, options.trials)
    if options.json:
        _print_json({"playlists": playlist_results, "trees": tree_results})
    else:
        report.print_playlist_results(playlist_results, tree_results)
    if options.plot:
        from patsd.evaluation.plots import save_plot

        try:
            save_plot(playlist_results, tree_results, options.plot)
        except OSError as error:
            raise BadArgument(f"cannot write {options.plot}: {describe_error(error)}") from None


def _evaluate_journeys(options: Namespace) -> journeys.JourneyResults:
    if options.playlists:
        library = _load_library(options)
        ratings = journey_datasets.read_ratings(library, options.playlists)
    else:
        with closing(_open_database(options, "--playlists")) as database:
            library, store = _load_library(options), RatingStore(database)
            ratings = {
                context: [Rating(uris, is_good) for _, uris, is_good in store.load_ratings(context).values()]
                for context in HistoryStore(database).list_contexts()
            }
    known_listeners = listeners.read_suite(library, options.listeners).listeners if options.listeners else []
    fits = {listener.name: listener.fits for listener in known_listeners}
    return journeys.compare_methods(library, journey_datasets.build_datasets(library, ratings), options.trials, fits)


def _load_suites(options: Namespace) -> list[listeners.Suite]:
    if options.listeners:
        if options.table is None:
            raise BadArgument("--listeners needs the song table that it belongs to")
        return [listeners.read_suite(_load_library(options), options.listeners)]
    with closing(_open_database(options, "--listeners")) as database:
        return listeners.build_history_suites(_load_library(options), HistoryStore(database))


def _open_database(options: Namespace, alternative_flag: str) -> Database:
    path = find_settings(options).state / DATABASE_FILE_NAME
    if not path.is_file():
        raise BadArgument(
            f"there is no history in {path.parent}; give --state, or a song table with {alternative_flag}"
        )
    return Database(path, snapshot=True)


def _load_library(options: Namespace) -> Library:
    if options.table:
        return Library.from_csv(options.table, options.encoding)
    state_directory = find_settings(options).state
    if (config := ConnectionConfig.load(state_directory)) is None:
        raise BadArgument(f"patsd has not run on {state_directory}; start it, or give a song table")
    with Remote(config) as remote, TemporaryDirectory() as directory:
        table_path = Path(directory, "songs.csv")
        with table_path.open("wb") as file:
            fetch_table(remote, file)
        return Library.from_csv(table_path)
