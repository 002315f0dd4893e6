"""Reading PyArrow tables, and the Arrow columns of pandas frames."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabsight._table import extensions, values
from tabsight._table.buffers import MISSING, Block, Factor, Kind, Piece, Texts
from tabsight._table.from_numpy import objects_piece
from tabsight._table.source import FEW_COLUMNS, TALL_ROWS, Source, group_by_type

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_READ_TOGETHER = {dtype.id for dtype in (*_TEXT, pa.float64(), pa.float32())}


class ArrowSource(Source):
    """A PyArrow table."""

    backend = "pyarrow"

    def __init__(self, table: Any) -> None:
        self._table = table
        self.labels = table.schema.names
        self.n_rows = table.num_rows

    def _convert(self, columns: list[int]) -> Iterator[Piece]:
        table = self._table
        if len(columns) <= FEW_COLUMNS:
            groups = [(table.field(column).type, [column]) for column in columns]
        else:
            # Extension types that are written in Python have no hash.
            dtypes = [it if it.id in _READ_TOGETHER else pa.null() for it in table.schema.types]
            groups = list(group_by_type(columns, dtypes).items())
        for dtype, group in groups:
            if dtype in _TEXT:
                yield arrow_texts(group, [table.column(column) for column in group])
            elif dtype in (pa.float64(), pa.float32()) and 0 < self.n_rows < TALL_ROWS:
                part = table if self._is_whole(group) else table.select(group)
                [batch] = part.combine_chunks().to_batches()
                block = batch.to_tensor(null_to_nan=True, row_major=False)
                yield values.number_block(group, block.to_numpy())
            else:
                yield from (self._read_column(column, declared=False) for column in group)

    def _factorize(self, column: int) -> Factor:
        factor = self._read_column(column, declared=True)
        assert isinstance(factor, Factor)
        return factor

    def _read_column(self, column: int, *, declared: bool) -> Block | Factor:
        field, chunks = self._table.field(column), self._table.column(column)
        return arrow_piece(column, field.name, chunks, declared=declared, metadata=field.metadata)


def arrow_texts(columns: list[int], arrays: list[Any]) -> Texts:
    """Wrap PyArrow's arrays of text."""
    return Texts(columns, pa.Table.from_arrays(arrays, list(map(str, columns))))


def arrow_piece(
    position: int, label: Hashable, chunks: Any, *, declared: bool, metadata: Any = None
) -> Block | Factor:
    """Convert a chunked array, as codes if it is `declared`; `metadata` is its field's."""
    metadata = metadata or {}
    if pa.types.is_run_end_encoded(chunks.type):
        chunks = pc.run_end_decode(chunks)
    # PyArrow leaves an extension type that nobody has registered in the field's metadata.
    extension = metadata.get(b"ARROW:extension:name", b"").decode()
    details = metadata.get(b"ARROW:extension:metadata")
    if isinstance(dtype := chunks.type, pa.BaseExtensionType):
        extension = dtype.extension_name
        details = dtype.__arrow_ext_serialize__() if isinstance(dtype, pa.ExtensionType) else None
        chunks = pa.chunked_array([chunk.storage for chunk in chunks.chunks], dtype.storage_type)
    if extension in extensions.DECODERS:
        decoded = extensions.decode(extension, details, chunks.to_pylist())
        return objects_piece(position, label, decoded, declared=declared)

    dtype = chunks.type
    if dtype in _TEXT:
        return arrow_texts([position], [chunks]).factor(position, label)
    if pa.types.is_dictionary(dtype):
        factor = _dictionary(position, label, chunks)
        is_enum = any(key.startswith(b"_PL_ENUM_VALUES") for key in metadata)
        factor.order = "listed" if is_enum else "ranked" if dtype.ordered else None
        return factor
    if pa.types.is_boolean(dtype) or pa.types.is_null(dtype):
        codes = chunks.cast(pa.uint32()).fill_null(MISSING).to_numpy()
        return Factor(position, np.ascontiguousarray(codes), [False, True])
    is_number = pa.types.is_integer(dtype) or pa.types.is_floating(dtype)
    is_time = pa.types.is_temporal(dtype) and not pa.types.is_interval(dtype)
    if not (is_number or is_time or pa.types.is_decimal(dtype)):
        raise values.unsupported(label, dtype)
    return _codes(position, chunks) if declared else _numbers(position, chunks)


def _numbers(position: int, chunks: Any) -> Block:
    dtype = chunks.type
    kind: Kind | None = None
    if pa.types.is_decimal(dtype):
        # Through text, which rounds once.
        chunks = chunks.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_integer(dtype):
        kind = "integer"
    elif pa.types.is_date(dtype):
        kind = "date"
    elif pa.types.is_time(dtype):
        ticks = chunks.cast(pa.time64("ns")).cast(pa.int64())
        kind, chunks = "time", ticks.cast(pa.duration("ns"))
    elif pa.types.is_timestamp(dtype) and dtype.tz:
        kind, chunks = "datetime_utc", chunks.cast(pa.timestamp(dtype.unit))
    convert = values.time_block if pa.types.is_temporal(dtype) else values.number_block
    return convert([position], chunks.to_numpy()[:, np.newaxis], kind)


def _codes(position: int, chunks: Any) -> Factor:
    dtype = chunks.type
    # Python's times end at microseconds.
    if pa.types.is_timestamp(dtype):
        chunks = chunks.cast(pa.timestamp("us", dtype.tz and "UTC"), safe=False)
    elif pa.types.is_time(dtype):
        chunks = chunks.cast(pa.time64("us"), safe=False)
    elif pa.types.is_duration(dtype):
        chunks = chunks.cast(pa.duration("us"), safe=False)
    elif pa.types.is_float16(dtype):
        chunks = chunks.cast(pa.float32())
    encoded = chunks.combine_chunks().dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    return values.make_factor(position, codes, encoded.dictionary.to_pylist())


def _dictionary(position: int, label: Hashable, chunks: Any) -> Factor:
    """Each chunk has a dictionary of its own, whose values may repeat or be null."""
    dictionaries: list[Any] = []
    rows, start = [np.empty(0, np.int64)], 0
    for chunk in chunks.chunks:
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            start += len(dictionaries[-1]) if dictionaries else 0
            dictionaries.append(chunk.dictionary)
        rows.append(pc.add(chunk.indices.cast(pa.int64()), start).fill_null(-1).to_numpy())
    entries = pa.chunked_array(dictionaries, chunks.type.value_type)
    listed = arrow_piece(position, label, entries, declared=True)
    assert isinstance(listed, Factor)
    # The levels keep the dictionaries' order, which may mean something.
    is_level = listed.codes != MISSING
    places = listed.codes[is_level]
    codes = np.append(np.where(is_level, np.cumsum(is_level) - 1, MISSING), MISSING)
    return replace(
        listed,
        codes=codes.astype(np.uint32)[np.concatenate(rows)],
        levels=[listed.levels[place] for place in places],
        printed=listed.printed and [listed.printed[place] for place in places],
    )
