"""A source's `photos/` folder."""

from collections.abc import Iterable
from pathlib import Path

from crawler.formats.files import write_atomically
from crawler.records.photos import photo_name


class PhotoFolder:
    def __init__(self, data: Path) -> None:
        self._folder = data / "photos"

    def reference(self, record_id: str) -> str:
        """The photo's path from `current.json`."""
        return f"{self._folder.name}/{photo_name(record_id)}"

    def has(self, record_id: str) -> bool:
        return (self._folder / photo_name(record_id)).exists()

    def put(self, record_id: str, jpeg: bytes) -> None:
        path = self._folder / photo_name(record_id)
        if not path.exists() or path.read_bytes() != jpeg:
            write_atomically(path, jpeg)

    def strays(self, references: Iterable[str]) -> tuple[list[Path], int]:
        """The photos that nothing refers to, and how many photos there are in all."""
        kept = set(references)
        photos = list(self._folder.glob("*.jpg"))
        return [p for p in photos if f"{self._folder.name}/{p.name}" not in kept], len(photos)
