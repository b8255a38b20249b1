"""Sparse multi-hot encoding of the categorical attributes. A tag is one (attribute, value) pair."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from patsd.engine.arrays import BoolArray
from patsd.library import Library
from patsd.library.grouping.genres import get_family_column

GENRE_FAMILY = "_genre_family"
"""The name of the attribute that is derived from `genre`."""


class TagEncoder:
    """`matrix` has shape (n_songs, n_tags); `attribute_indices` and `song_counts` have shape (n_tags,).

    A song's values of one attribute have unit L2 norm, with squares proportional to inverse document frequency.
    Values that only one song has, or that every song has, cannot discriminate and get no column.
    """

    def __init__(self, library: Library) -> None:
        columns = {name: c for name, c in library.categorical_columns.items() if name != "title" and name[:1] != "_"}
        if "genre" in columns:
            families, spellings = get_family_column(library), {name.lower(): name for name in columns["genre"].values}
            columns[GENRE_FAMILY] = replace(families, values=[spellings.get(name, name) for name in families.values])
        self.names, self._columns = list(columns), list(columns.values())
        blocks = [sparse.csr_array((len(library), 0), dtype=np.float32)]
        tag_codes, song_counts = [np.empty(0, np.intp)], [np.empty(0, np.intp)]
        for column in self._columns:
            counts, rows = np.bincount(column.codes, minlength=len(column.values)), column.get_row_indices()
            idf = np.log((len(library) + 1) / counts[column.codes])
            weights = np.sqrt(idf / np.bincount(rows, idf)[rows]).astype(np.float32)
            tag_codes.append(codes := np.flatnonzero((counts > 1) & (counts < len(library))))
            song_counts.append(counts[codes])
            blocks.append(sparse.csr_array((weights, (rows, column.codes)), (len(library), len(counts)))[:, codes])
        self.matrix = sparse.csr_array(sparse.hstack(blocks, format="csr"))
        self._codes, self.song_counts = np.concatenate(tag_codes), np.concatenate(song_counts)
        self.attribute_indices = np.repeat(np.arange(len(self.names)), [len(codes) for codes in tag_codes[1:]])

    def decode_tag(self, tag_index: int) -> tuple[str, str]:
        """Return the attribute name and the value. A genre family is reported as a genre."""
        name = self.names[index := self.attribute_indices[tag_index]]
        return "genre" if name == GENRE_FAMILY else name, self._columns[index].values[self._codes[tag_index]]

    def get_song_mask(self, tag_index: int) -> BoolArray:
        mask = np.zeros(self.matrix.shape[0], np.bool_)
        mask[self._columns[self.attribute_indices[tag_index]].find_rows(self._codes[[tag_index]])] = True
        return mask
