"""What can be read of a bag's file that a power loss cut off, copied into a sound one."""

from __future__ import annotations

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import zstandard
from mcap import records
from mcap.stream_reader import StreamReader
from mcap.writer import Writer


def unpacked(source: Path, folder: Path) -> Path:
    """A file that rosbag2 compressed as a whole, which is unreadable without its metadata."""
    target = folder / f"unpacked{Path(source.stem).suffix}"
    with (
        zstandard.open(source) as packed,
        target.open("wb") as plain,
        suppress(zstandard.ZstdError),
    ):
        shutil.copyfileobj(packed, plain)
    return target


def salvaged(source: Path, folder: Path) -> Path:
    target = folder / f"salvaged{source.suffix}"
    (_copy_mcap if source.suffix == ".mcap" else _copy_sqlite)(source, target)
    return target


def _copy_mcap(source: Path, target: Path) -> None:
    with source.open("rb") as damaged, target.open("wb") as sound:
        writer, found = Writer(sound), StreamReader(damaged).records
        writer.start("ros2")
        schemas: dict[int, int] = {0: 0}
        channels: dict[int, int] = {}
        while True:
            try:
                record = next(found)
            except Exception:  # the end, in whatever way the cut shows
                break
            if isinstance(record, records.Schema) and record.id not in schemas:
                schemas[record.id] = writer.register_schema(
                    record.name, record.encoding, record.data
                )
            elif isinstance(record, records.Channel) and record.id not in channels:
                channels[record.id] = writer.register_channel(
                    record.topic,
                    record.message_encoding,
                    schemas.get(record.schema_id, 0),
                    record.metadata,
                )
            elif isinstance(record, records.Message) and record.channel_id in channels:
                writer.add_message(
                    channels[record.channel_id], record.log_time, record.data, record.publish_time
                )
        writer.finish()


def _copy_sqlite(source: Path, target: Path) -> None:
    with (
        closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as damaged,
        closing(sqlite3.connect(target)) as sound,
    ):
        with suppress(sqlite3.DatabaseError):
            damaged.execute("PRAGMA writable_schema = ON")  # lets a file that is too short open
            tables = damaged.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
            for name, definition in tables.fetchall():
                if name in ("schema", "metadata", "topics", "message_definitions", "messages"):
                    sound.execute(definition)
                    with suppress(sqlite3.DatabaseError):
                        for row in damaged.execute(f"SELECT * FROM {name}"):
                            places = ",".join("?" * len(row))
                            sound.execute(f"INSERT INTO {name} VALUES ({places})", row)
        sound.commit()
