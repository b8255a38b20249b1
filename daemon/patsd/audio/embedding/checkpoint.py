"""Reads the float32 tensors of a trusted TensorFlow checkpoint, without TensorFlow.

The index is a LevelDB table with one uncompressed block. It maps each name to a `BundleEntryProto` message.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np

from patsd.audio.samples import FloatArray

_DTYPE_FIELD, _SHAPE_FIELD, _OFFSET_FIELD = 1, 2, 4
_DIMENSION_FIELD, _SIZE_FIELD = 2, 1
_FLOAT32_DTYPE = 1
_VARINT_WIRE_TYPE, _BYTES_WIRE_TYPE = 0, 2


def read_tensors(index: bytes, data: bytes) -> dict[str, FloatArray]:
    tensors = {}
    for name, message in _iter_table_entries(index):
        entry = _parse_message(message)
        if entry[_DTYPE_FIELD] == [_FLOAT32_DTYPE]:
            dimensions = _parse_message(entry[_SHAPE_FIELD][0])[_DIMENSION_FIELD]
            shape = [_parse_message(dimension)[_SIZE_FIELD][0] for dimension in dimensions]
            offset = sum(entry[_OFFSET_FIELD])  # protobuf omits a field that is 0
            tensors[name] = np.frombuffer(data, "<f4", math.prod(shape), offset).reshape(shape)
    return tensors


def _iter_table_entries(index: bytes) -> Iterator[tuple[str, bytes]]:
    stream, key = BytesIO(index), b""
    while True:
        shared_length, suffix_length, value_length = (_read_varint(stream) for _ in range(3))
        # The block ends with the offsets of its restart points, of which the first is 0.
        if not value_length:
            return
        key = key[:shared_length] + stream.read(suffix_length)
        value = stream.read(value_length)
        if key:  # the empty key holds the header
            yield key.decode(), value


def _parse_message(message: bytes) -> dict[int, list[Any]]:
    """Return the values of each protobuf field number."""
    stream, fields = BytesIO(message), defaultdict[int, list[Any]](list)
    while stream.tell() < len(message):
        field_number, wire_type = divmod(_read_varint(stream), 8)
        if wire_type == _VARINT_WIRE_TYPE:
            fields[field_number].append(_read_varint(stream))
        else:  # the only other type in an entry is the 32-bit checksum
            fields[field_number].append(stream.read(_read_varint(stream) if wire_type == _BYTES_WIRE_TYPE else 4))
    return fields


def _read_varint(stream: BytesIO) -> int:
    (byte,) = stream.read(1)
    return byte if byte < 0x80 else byte & 0x7F | _read_varint(stream) << 7
