"""`patsd analyse`: writes the tags and audio features of a music directory as a song table."""

import argparse
import logging
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from pats_protocol.errors import BadArgument, PatsError
from patsd.audio.analysis_result import AnalysisResult
from patsd.audio.embedding.installation import install_model
from patsd.audio.file_scanner import AUDIO_SUFFIXES, find_audio_files
from patsd.audio.worker_pool import analyse_files
from patsd.library import Library, Row
from patsd.library.formats.csv_writer import write_table
from patsd.library.formats.text_encoding import decode_text
from patsd.library.metadata.derived import add_derived_attributes
from patsd.model_files import ModelDownloadError, get_default_model_directory
from patsd.player.encoding import path_to_uri

MAX_WORKER_COUNT = 256
MAX_LISTED_PATHS_PER_FAILURE = 20


def main(argv: list[str]) -> None:
    arguments = _build_parser().parse_args(argv)
    directory, output_path, encoding = arguments.directory, arguments.output, arguments.encoding
    _validate_arguments(directory, output_path, arguments.workers)
    if arguments.verbose:
        logging.basicConfig(level=logging.DEBUG, format="%(message)s")
    decode_text(b"a", encoding)  # rejects an unknown encoding
    failures: dict[Path, str] = {}
    paths = list(find_audio_files(directory, failures.__setitem__, encoding))
    if not paths and not failures:
        raise BadArgument(f"{directory} contains no music files")

    model_directory = _prepare_model(arguments.model_directory) if arguments.embedding == "on" else None
    results = analyse_files(
        paths, worker_count=arguments.workers, model_directory=model_directory, cue_encoding=encoding
    )
    progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True))
    with progress, closing(results):
        tracked_results = progress.track(results, len(paths), description="Analysing")
        library = Library(_build_rows(_restore_order(tracked_results, paths), directory, failures))
    _print_failures(failures, directory)
    analysed_count = sum(path not in failures for path in paths)
    if not analysed_count:
        raise PatsError(f"no song in {directory} could be analysed, so {output_path} was not written")
    try:
        write_table(output_path, add_derived_attributes(library))
    except OSError as error:
        raise PatsError(f"cannot write {output_path}: {error.strerror}") from error
    print(_escape_unprintable(f"Analysed {analysed_count:,} of {len(paths):,} songs into {output_path}"))


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("patsd analyse", description="Write the tags and audio features of a directory.")
    parser.add_argument("directory", metavar="DIRECTORY", type=Path, help="each song's uri is its path relative to it")
    parser.add_argument("--output", "-o", metavar="CSV", type=Path, required=True, help="the song table to write")
    parser.add_argument("--encoding", metavar="NAME", help="the text encoding of CUE sheets (default: detected)")
    core_count = min(os.process_cpu_count() or 1, MAX_WORKER_COUNT)
    parser.add_argument("--workers", metavar="N", type=int, default=core_count, help="default: one for each core")
    parser.add_argument("--embedding", choices=("on", "off"), default="on", help="`off` computes descriptors alone")
    parser.add_argument(
        "--model-directory",
        metavar="DIR",
        type=Path,
        default=get_default_model_directory(),
        help="default: %(default)s",
    )
    parser.add_argument("--verbose", action="store_true", help="log the output of the worker processes")
    return parser


def _prepare_model(model_directory: Path) -> Path | None:
    """Return `model_directory`, or None if the model cannot be installed there."""
    try:
        install_model(model_directory)
    except ModelDownloadError as error:
        print(_escape_unprintable(f"Warning: {error}; the table will have no embeddings"), file=sys.stderr)
        return None
    return model_directory


def _validate_arguments(directory: Path, output_path: Path, worker_count: int) -> None:
    """Check the output path up front, because the analysis can take hours."""
    if not directory.is_dir():
        raise BadArgument(f"{directory} is not a directory")
    if output_path.exists() and not output_path.is_file():
        raise BadArgument(f"cannot write {output_path}: it is not a regular file")
    if output_path.suffix.lower() in AUDIO_SUFFIXES:
        raise BadArgument(f"will not write a song table to {output_path}: that is the name of a music file")
    output_directory = output_path.resolve().parent
    if not (output_directory.is_dir() and os.access(output_directory, os.W_OK)):
        raise BadArgument(f"cannot write {output_path}: its directory is missing or read-only")
    if not 1 <= worker_count <= MAX_WORKER_COUNT:
        raise BadArgument(f"--workers must be from 1 to {MAX_WORKER_COUNT}, not {worker_count}")


def _restore_order(results: Iterable[AnalysisResult], paths: list[Path]) -> Iterator[AnalysisResult]:
    """Yield `results` in the order of `paths`, so that the table is deterministic."""
    buffered_results: dict[Path, AnalysisResult] = {}
    next_index = 0
    for result in results:
        buffered_results[result.path] = result
        while next_index < len(paths) and paths[next_index] in buffered_results:
            yield buffered_results.pop(paths[next_index])
            next_index += 1


def _build_rows(results: Iterable[AnalysisResult], root: Path, failures: dict[Path, str]) -> Iterator[tuple[str, Row]]:
    """Tags override features. A failed song is added to `failures`, and has a row if it has tags or a fingerprint."""
    for result in results:
        uri = path_to_uri(result.path.relative_to(root))
        if result.features:
            yield uri, {**result.features.to_row(), **result.tags}
            continue
        failure = failures[result.path] = result.failure or "failed"
        if result.fingerprint:
            yield uri, {**result.tags, "_fingerprint": (result.fingerprint,), "_failure": (failure,)}
        elif result.tags:
            yield uri, {**result.tags, "_failure": (failure,)}


def _print_failures(failures: dict[Path, str], directory: Path) -> None:
    paths_by_failure = defaultdict(list)
    for path, failure in failures.items():
        paths_by_failure[failure].append(path.relative_to(directory))
    if failures:
        print(f"{len(failures):,} failed:", file=sys.stderr)
    for failure, paths in paths_by_failure.items():
        for path in paths[:MAX_LISTED_PATHS_PER_FAILURE]:
            print(_escape_unprintable(f"  {path} {failure}"), file=sys.stderr)
        if len(paths) > MAX_LISTED_PATHS_PER_FAILURE:
            print(f"  and {len(paths) - MAX_LISTED_PATHS_PER_FAILURE:,} more with this error", file=sys.stderr)


def _escape_unprintable(text: str) -> str:
    """File names may contain terminal control sequences."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
