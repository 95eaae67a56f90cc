"""The files of a bag, in whatever state its recorder left them."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from transperceive_ros.core.errors import UserError
from transperceive_ros.messages import topics
from transperceive_ros.recordings import salvage
from transperceive_ros.recordings.frame_folder import natural_order

SUFFIXES = (".mcap", ".db3", ".bag", ".zstd")


def is_bag(path: Path) -> bool:
    return path.is_file() or (path / "metadata.yaml").is_file() or bool(_files_in(path))


class BagFiles:
    """A bag's folder, its one file, or the files of a folder that has lost its metadata."""

    def __init__(self, path: Path) -> None:
        path = path.parent if path.name == "metadata.yaml" else path
        self.notes: list[str] = []
        self.paths = [path]
        files = _files_in(path) if path.is_dir() else [path]
        if not any(_misread_in_place(file) for file in files) and _readable(path):
            return
        self._copies = tempfile.TemporaryDirectory()  # lives as long as this does
        mended = [self._mended(file) for file in files]
        # If nothing can be read, opening the original tells why.
        self.paths = [file for file in mended if file] or files or [path]

    def opened(self) -> AbstractContextManager[AnyReader]:
        return _opened(self.paths)

    def _mended(self, original: Path) -> Path | None:
        folder = Path(tempfile.mkdtemp(dir=self._copies.name))
        if original.suffix == ".zstd":
            file = salvage.unpacked(original, folder)
        else:
            (file := folder / f"link{original.suffix}").symlink_to(original.resolve())
        if not _has_log(original) and _readable(file):
            return original if original.suffix == ".bag" else file
        if file.suffix in (".mcap", ".db3") and _readable(
            copy := salvage.salvaged(file, folder), 1
        ):
            self.notes.append(f"{original.name} is cut off, so only what is whole is read.")
            return copy
        self.notes.append(f"Nothing can be read of {original.name}, so it is left out.")
        return None


def _files_in(folder: Path) -> list[Path]:
    files = {file for file in folder.glob("[!.]*") if file.suffix in SUFFIXES}
    # While rosbag2 compresses a file, or plays a compressed one, both forms are there.
    return sorted((file for file in files if file.with_suffix("") not in files), key=natural_order)


def _has_log(file: Path) -> bool:
    """After a crash, SQLite's last messages are in a file of their own."""
    log = file.with_name(file.name + "-wal")
    return log.is_file() and log.stat().st_size > 0


def _misread_in_place(file: Path) -> bool:
    """`rosbags` ignores that log, and takes an SQLite file's path for a URI."""
    return _has_log(file) or (file.suffix == ".db3" and any(sign in str(file) for sign in "#?%"))


def _readable(path: Path, at_least: int = 0) -> bool:
    try:
        with _opened([path]) as reader:
            return reader.message_count >= at_least
    except UserError:
        return False


class _Reader(AnyReader):
    """Reads every message by its standard definition, and none of those that a bag carries.

    `rosbags` would refuse a whole bag for one that it cannot parse, such as a recorded service's.
    """

    def _open(self) -> None:
        assert self.stack is not None
        for reader in self.readers:
            self.stack.enter_context(reader)
        self.connections = [each for reader in self.readers for each in reader.connections]
        self.typestore = _standard_types(self.is2)


@cache
def _standard_types(is2: bool) -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY if is2 else Stores.ROS1_NOETIC)
    for kind in topics.TF_KINDS:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", kind))
    return store


@contextmanager
def _opened(paths: list[Path]) -> Iterator[AnyReader]:
    try:
        with _Reader(paths) as reader:
            yield reader
    except UserError:
        raise
    except Exception as error:  # each storage format fails in its own way
        raise UserError(
            f"{paths[0]} is not a readable bag ({' '.join(str(error).split())}): copy it again; "
            "a ROS 1 bag that was cut off needs 'rosbag reindex'."
        ) from error
