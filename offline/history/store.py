"""The store's file: Parquet, with what the bars need to be traded in its metadata."""

import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import from_json

from offline.core.atomic import replacing_file
from offline.core.clock import Clock
from offline.core.errors import UserError
from offline.core.records import Record
from offline.core.specification import Specification
from offline.core.timeframe import timeframe_name
from offline.history.history import COLUMNS, History

FORMAT_VERSION = 2
KEY, CHECKSUM_KEY = b"goexplore", b"goexplore_crc32"


class Metadata(Record):
    format_version: int
    symbol: str
    timeframe: str
    clock: str
    clock_assumed: bool
    server: str
    notes: tuple[str, ...]
    specification: Specification


def _checksum(text: bytes) -> bytes:
    """Parquet's own checksums cover the bars, but not the metadata."""
    return b"%08x" % zlib.crc32(text)


def write_store(history: History, path: Path) -> None:
    facts = {name: getattr(history, name) for name in Metadata.model_fields if name != "format_version"}
    metadata = Metadata.model_validate(
        facts | {"format_version": FORMAT_VERSION, "clock": str(history.clock)}
    )
    text = metadata.model_dump_json().encode()
    table = pa.Table.from_pandas(history.bars[list(COLUMNS)], preserve_index=False)
    with replacing_file(path) as draft, draft.open("wb") as file:
        pq.write_table(
            table.replace_schema_metadata({KEY: text, CHECKSUM_KEY: _checksum(text)}),
            file,
            use_dictionary=False,
            write_page_checksum=True,
        )


def read_store(path: Path) -> History | None:
    """The history as it was stored, or None if this is someone else's Parquet file."""
    with path.open("rb") as source:
        try:
            file = pq.ParquetFile(source, page_checksum_verification=True)
            entries = file.metadata.metadata or {}
            if KEY not in entries and CHECKSUM_KEY not in entries:
                return None
            values = from_json(entries[KEY])
            if (version := values["format_version"]) <= FORMAT_VERSION:
                if entries[CHECKSUM_KEY] != _checksum(entries[KEY]):
                    raise ValueError("its specification fails its checksum")
                metadata = Metadata.model_validate(values)
                bars = file.read().select(list(COLUMNS)).to_pandas().astype({"time": "datetime64[s]"})
                if bars.empty or not (bars.time.diff().iloc[1:].dt.total_seconds() > 0).all():
                    raise ValueError("its times are not in order")
                return History(
                    metadata.symbol,
                    timeframe_name(metadata.timeframe),
                    bars,
                    metadata.specification,
                    Clock.parse(metadata.clock),
                    metadata.clock_assumed,
                    metadata.notes,
                    metadata.server,
                )
        except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
            cause = str(error).partition("\n")[0][:120]
            raise UserError(f"{path} is damaged ({cause}). Move it away and sync again.") from error
    raise UserError(
        f"{path} is in store format {version}, newer than the {FORMAT_VERSION} that this goexplore reads. "
        "Upgrade goexplore, or sync into another folder."
    )
