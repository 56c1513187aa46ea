"""Files that a later run replaces with `NAME.zst`. Everything else knows them as `NAME`."""

import shutil
import weakref
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from hashlib import file_digest
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import zstandard
from zstandard import ZstdError

from crawler.errors import Fault
from crawler.formats.files import atomic, remove

ZSTD = ".zst"

# The window spans a whole part, since a site's pages are mostly alike. `zstd -d` allows 27.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(
    10, window_log=26, hash_log=23, min_match=6, write_checksum=True
)
_BLOCK = 128 * 1024
_DIRECT_READS = 3  # of one file, which together cost about as much as copying it into blocks


def plain_name(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(ZSTD))


def plain_names(paths: Iterable[Path]) -> list[Path]:
    return sorted({*map(plain_name, paths)})


def stored_forms(path: Path) -> list[Path]:
    """Return the files that hold this one. A kill while it was compressed may leave both."""
    path = plain_name(path)
    return [form for form in (path, _compressed_name(path)) if form.is_file()]


def open_stored(path: Path) -> BufferedReader:
    """Open a file in either form. Reading a damaged one raises ZstdError, or ends early."""
    path = plain_name(path)
    try:
        return path.open("rb")  # first, since it goes only once the other is there
    except FileNotFoundError:
        return _decompressing(_compressed_name(path))


def compress(path: Path) -> None:
    """Replace a file with its compressed form, once that is on disk and has been read back."""
    target = _compressed_name(path)
    if made_now := not target.exists():
        compressor = zstandard.ZstdCompressor(compression_params=_PARAMETERS)
        with path.open("rb") as plain, atomic(target) as file:
            compressor.copy_stream(plain, file, size=path.stat().st_size)
    if not _holds(target, path):
        if made_now:
            remove(target)
        raise Fault(f"{target} differs from {path.name}", code="inbox_damaged")
    with suppress(PermissionError):  # some shared drives keep no modes or times
        shutil.copystat(path, target)
    remove(path)


def _holds(target: Path, path: Path) -> bool:
    with suppress(ZstdError), path.open("rb") as plain, _decompressing(target) as restored:
        return file_digest(plain, "sha256").digest() == file_digest(restored, "sha256").digest()
    return False


def _compressed_name(path: Path) -> Path:
    return path.with_name(path.name + ZSTD)


def _decompressing(path: Path) -> BufferedReader:
    decompressor = zstandard.ZstdDecompressor()
    stream: Any = decompressor.stream_reader(path.open("rb"), read_across_frames=True)
    return BufferedReader(stream, _BLOCK)


class RangeReader:
    """Reads ranges of files in either form, in any order, decompressing each only a few times.

    A compressed file can only be read from its start. One that is asked for often is therefore
    copied to a temporary file, in lightly compressed blocks that can each be read alone.
    """

    def __init__(self) -> None:
        self._reads = Counter[Path]()
        self._blocks: dict[Path, list[tuple[int, int]]] = {}  # the offset and length of each

    def read(self, path: Path, offset: int, length: int) -> bytes:
        if path in self._blocks:
            return self._from_blocks(path, offset, length)
        with open_stored(path) as file:
            if file.seekable():
                file.seek(offset)
                return file.read(length)
            for start in range(0, offset, _BLOCK):
                file.read(min(_BLOCK, offset - start))
            content = file.read(length)
        self._reads[path] += 1
        if self._reads[path] == _DIRECT_READS:
            with suppress(OSError):  # without room for the copy, reading is only slower
                self._blocks[path] = self._copy(path)
        return content

    @cached_property
    def _copies(self) -> IO[bytes]:
        file = TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def _copy(self, path: Path) -> list[tuple[int, int]]:
        """Copy the file as far as it is sound, and return where the blocks lie."""
        blocks, compressor = [], zstandard.ZstdCompressor(level=-3)
        with open_stored(path) as file, suppress(ZstdError):
            while block := file.read(_BLOCK):
                blocks.append((self._copies.seek(0, 2), len(packed := compressor.compress(block))))
                if self._copies.write(packed) < len(packed):
                    raise OSError("The temporary folder is full.")
        return blocks

    def _from_blocks(self, path: Path, offset: int, length: int) -> bytes:
        first, skip = divmod(offset, _BLOCK)
        content = bytearray()
        for start, size in self._blocks[path][first : (offset + length - 1) // _BLOCK + 1]:
            self._copies.seek(start)
            content += zstandard.decompress(self._copies.read(size))
        return bytes(content[skip : skip + length])
