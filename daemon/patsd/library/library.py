"""An immutable, columnar table of songs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, wraps
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pats_protocol.errors import UnknownSong
from patsd.library.columns import (
    CategoricalColumn,
    CategoricalColumnBuilder,
    NumericColumnBuilder,
    freeze_array,
    get_value_normalizer,
    normalize_value,
)
from patsd.library.embeddings import (
    EMBEDDING_COLUMN,
    EMBEDDING_SIZE,
    EmbeddingColumn,
    EmbeddingColumnBuilder,
    Embeddings,
    create_column_builder,
)
from patsd.library.formats.csv_reader import read_table
from patsd.library.hashing import Hashes, hash_strings
from patsd.library.metadata.legacy_features import mask_unreliable_tempos
from patsd.library.song import Row, Song, Value


class Library:
    """A song's index is its position in `uris`. All arrays are read-only, so libraries can share columns.

    `numeric_columns` (NaN where unknown) and `categorical_columns` include the internal columns.
    """

    index: Mapping[str, int]
    numeric_columns: Mapping[str, NDArray[np.float32]]
    categorical_columns: Mapping[str, CategoricalColumn]

    def __init__(self, rows: Iterable[tuple[str, Row]] = ()) -> None:
        index: dict[str, int] = {}
        numeric_builders: dict[str, NumericColumnBuilder] = defaultdict(NumericColumnBuilder)
        categorical_builders: dict[str, CategoricalColumnBuilder | EmbeddingColumnBuilder] = {}
        for uri, row in rows:
            if uri in index:
                continue
            song_index = index[uri] = len(index)
            for name, value in row.items():
                if not isinstance(value, tuple):
                    numeric_builders[name].add_row(song_index, value)
                    continue
                if name not in categorical_builders:
                    categorical_builders[name] = create_column_builder(name)
                categorical_builders[name].add_row(song_index, value)
        self.index, size = index, len(index)
        self.numeric_columns = {name: freeze_array(item.build_column(size)) for name, item in numeric_builders.items()}
        self.categorical_columns = {name: item.build_column(size) for name, item in categorical_builders.items()}
        self._cache: dict[object, Any] = {}

    @classmethod
    def from_columns(
        cls,
        index: Mapping[str, int],
        numeric_columns: Mapping[str, NDArray[np.float32]],
        categorical_columns: Mapping[str, CategoricalColumn],
    ) -> Self:
        """Take ownership of the arguments without copying. `index` must map its keys to 0, 1, 2, ... in order."""
        library = cls()
        library.index, library.categorical_columns = index, categorical_columns
        library.numeric_columns = {name: freeze_array(values) for name, values in numeric_columns.items()}
        return library

    @classmethod
    def from_uris(cls, uris: Iterable[str]) -> Self:
        """Return a library of the distinct `uris`, without attributes."""
        return cls.from_columns({uri: song_index for song_index, uri in enumerate(dict.fromkeys(uris))}, {}, {})

    @classmethod
    def from_csv(cls, path: str | PathLike[str], encoding: str | None = None) -> Self:
        """Read a song table. Raises BadArgument, with the row number and the cause, if it is invalid or ambiguous."""
        index, numeric_columns, categorical_columns = read_table(path, encoding)
        return cls.from_columns(index, mask_unreliable_tempos(numeric_columns), categorical_columns)

    @cached_property
    def uris(self) -> list[str]:
        return list(self.index)

    @property
    def column_names(self) -> list[str]:
        return list({**self.categorical_columns, **self.numeric_columns})

    def __len__(self) -> int:
        return len(self.index)

    def __contains__(self, uri: object) -> bool:
        return uri in self.index

    def __iter__(self) -> Iterator[Song]:
        return map(self.get_song, range(len(self)))

    def __getitem__(self, uri: str) -> Song:
        return self.get_song(self.get_song_index(uri))

    def iter_rows(self) -> Iterator[tuple[str, Row]]:
        return ((song.uri, song.attributes) for song in self)

    def get_categorical_column(self, name: str) -> CategoricalColumn:
        """Return column `name`, or a column of empty rows if it does not exist."""
        if name in self.categorical_columns:
            return self.categorical_columns[name]
        return CategoricalColumn(np.broadcast_to(np.int32(0), len(self) + 1), np.empty(0, np.int32), [])

    def get_numeric_column(self, name: str) -> NDArray[np.float32]:
        """Return column `name`, or a column of NaN if it does not exist."""
        if name in self.numeric_columns:
            return self.numeric_columns[name]
        return np.broadcast_to(np.float32("nan"), len(self))

    def get_embeddings(self) -> Embeddings:
        """Return the int8 matrix of all songs' embeddings, without a copy, and the mask of its known rows."""
        column = self.get_categorical_column(EMBEDDING_COLUMN)
        zeros = np.broadcast_to(np.int8(0), (len(self), EMBEDDING_SIZE))
        matrix = column.matrix if isinstance(column, EmbeddingColumn) else zeros
        return Embeddings(matrix, freeze_array(column.get_known_mask()))

    def get_known_mask(self, name: str) -> NDArray[np.bool_]:
        """Return a mask of the songs that have a numeric or categorical value for `name`."""
        return self.get_categorical_column(name).get_known_mask() | ~np.isnan(self.get_numeric_column(name))

    def get_code_hashes(self, name: str) -> Hashes:
        """Return the hash of each normalized value of categorical column `name`, indexed by code."""
        if name not in self._cache:
            keys = map(get_value_normalizer(name), self.get_categorical_column(name).values)
            self._cache[name] = freeze_array(hash_strings(keys))
        hashes: Hashes = self._cache[name]
        return hashes

    def get_value_hashes(self, name: str) -> Hashes:
        """Return the hash of each song's first value in categorical column `name`, or 0."""
        return self.get_categorical_column(name).get_first_hashes(self.get_code_hashes(name))

    def has_artist(self, name: str) -> bool:
        """Return whether `name` is an artist or album artist of any song, ignoring case."""
        return any(hash(normalize_value(name)) in self.get_code_hashes(tag) for tag in ("artist", "_album_artist"))

    def match_values(self, name: str, values: Iterable[str]) -> NDArray[np.bool_]:
        """Return a mask of the songs that have one of `values` in categorical column `name`, ignoring case."""
        is_match = np.isin(self.get_code_hashes(name), hash_strings(map(get_value_normalizer(name), values)))
        return self.get_categorical_column(name).match_codes(is_match)

    def get_song_index(self, uri: str) -> int:
        if uri not in self.index:
            raise UnknownSong(f"no song {uri!r} in the library")
        return self.index[uri]

    def get_song(self, song_index: int) -> Song:
        columns = self.categorical_columns.items()
        row: dict[str, Value] = {name: values for name, column in columns if (values := column.get_values(song_index))}
        # The shortest decimal representation avoids float32 rounding artifacts: 0.1 stays 0.1.
        texts = ((name, str(values[song_index])) for name, values in self.numeric_columns.items())
        row |= {name: float(text) for name, text in texts if text != "nan"}
        return Song(self.uris[song_index], row)


def memoize_by_columns[T](*names: str) -> Callable[[Callable[[Library], T]], Callable[[Library], T]]:
    """Memoize a pure function of a library's URIs and of the columns `names`.

    The function sees only those columns. Its result is cached on the library, and is reused for the next library if
    the inputs are equal, so a snapshot with only new audio features repeats no text processing.
    """

    def decorate(compute: Callable[[Library], T]) -> Callable[[Library], T]:
        last_call: tuple[object, T] | None = None

        @wraps(compute)
        def get_result(library: Library) -> T:
            nonlocal last_call
            if compute not in library._cache:
                columns = {name: column for name, column in library.categorical_columns.items() if name in names}
                numbers = {name: column for name, column in library.numeric_columns.items() if name in names}
                checksums = {name: hash(column.tobytes()) for name, column in numbers.items()}
                inputs, previous_call = (library.uris, columns, checksums), last_call
                if previous_call and previous_call[0] == inputs:
                    result = previous_call[1]
                else:
                    view = Library.from_columns(library.index, numbers, columns)
                    view._cache = {name: library._cache[name] for name in names if name in library._cache}
                    result = compute(view)
                    library._cache |= {name: view._cache[name] for name in names if name in view._cache}
                    if isinstance(result, np.ndarray):
                        freeze_array(result)
                last_call, library._cache[compute] = (inputs, result), result
            cached_result: T = library._cache[compute]
            return cached_result

        return get_result

    return decorate
