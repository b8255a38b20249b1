"""Lists the songs below a directory, with the paths that MPD uses for them."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pats_protocol.errors import PatsError
from patsd.library.formats.cue import read_cue

AUDIO_SUFFIXES = frozenset(
    {".aac", ".aif", ".aifc", ".aiff", ".alac", ".ape", ".caf", ".dff", ".dsf", ".flac", ".m4a", ".m4b", ".mka", ".mp2"}
    | {".mp3", ".mp4", ".mpc", ".oga", ".ogg", ".opus", ".tak", ".tta", ".w64", ".wav", ".webm", ".wma", ".wv"}
)

type FailureCallback = Callable[[Path, str], None]


def find_audio_files(directory: Path, on_failure: FailureCallback, cue_encoding: str | None = None) -> Iterator[Path]:
    """Yield paths in name order. Symbolic links are followed unless they form a cycle; hidden files are skipped."""
    for files in _walk_directory(directory, frozenset(), on_failure):
        yield from _list_songs(files, on_failure, cue_encoding)


def _walk_directory(directory: Path, ancestors: frozenset[Path], on_failure: FailureCallback) -> Iterator[list[Path]]:
    if (real_path := directory.resolve()) in ancestors:
        return
    try:
        paths = sorted(path for path in directory.iterdir() if not path.name.startswith("."))
    except OSError as error:
        on_failure(directory, f"cannot be read: {error.strerror}")
        return
    subdirectories = [path for path in paths if path.is_dir()]
    yield sorted(set(paths) - set(subdirectories))
    for subdirectory in subdirectories:
        yield from _walk_directory(subdirectory, ancestors | {real_path}, on_failure)


def _list_songs(files: list[Path], on_failure: FailureCallback, cue_encoding: str | None) -> list[Path]:
    """Return the audio files, replacing each file that a CUE sheet references by the sheet's tracks."""
    audio_files = {file for file in files if file.suffix.lower() in AUDIO_SUFFIXES}
    track_paths, referenced_files = [], set()
    # Opening a FIFO would block indefinitely.
    for cue_path in (file for file in files if file.suffix.lower() == ".cue" and file.is_file()):
        try:
            # A sheet often references a file that was deleted or transcoded after ripping.
            tracks = [track for track in read_cue(cue_path, cue_encoding) if track.audio.is_file()]
        except OSError as error:
            on_failure(cue_path, f"cannot be read: {error.strerror}")
        except PatsError as error:
            on_failure(cue_path, str(error))
        else:
            track_paths += [cue_path / track.name for track in tracks]
            referenced_files |= {track.audio for track in tracks}
    return sorted([*track_paths, *(audio_files - referenced_files)])
