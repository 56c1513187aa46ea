"""One JSON file for each record, kept equal to the table."""

import re
import unicodedata
from collections.abc import Iterable
from hashlib import sha256
from itertools import chain
from pathlib import Path
from urllib.parse import unquote, urlsplit

import orjson
from more_itertools import map_reduce

from crawler.discovery.urls import normalise
from crawler.formats.files import move, remove
from crawler.formats.json_schemas import check
from crawler.records.changes import Record

_SHOWN = ("url", "concept", "fields", "record_hash", "html_raw_hash", "is_active", "loaded_at")
_LAYOUT = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SORT_KEYS


def file_name(url: str, key: str | None = None) -> str:
    """Return a name with the path's words for people, and a digest that makes it unique."""
    parts = urlsplit(url)
    path = unicodedata.normalize("NFKD", unquote(f"{parts.path} {parts.query} {key or ''}"))
    words = "-".join(re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", path).lower()))
    readable = words.encode()[-80:].decode(errors="ignore").lstrip("-") or "index"
    whole = f"{url}\0{key}" if key else url
    return f"{readable}-{sha256(whole.encode()).hexdigest()[:16]}.json"


def mirror(folder: Path, records: Iterable[Record]) -> None:
    """Write the files that are missing or differ, and remove those left under a former name.

    No file is synced: that is too slow for thousands, and the next run mends any that a power
    cut spoils.
    """
    paths_by_name = map_reduce(folder.glob("*/*.json"), lambda path: path.name)
    for record in records:
        path = folder / record.concept / file_name(record.url, record.key)
        shown = {"schema_version": "1.0"} | {name: getattr(record, name) for name in _SHOWN}
        shown |= {"key": record.key} if record.key else {}
        content, existing = orjson.dumps(shown, option=_LAYOUT), paths_by_name.pop(path.name, [])
        if path not in existing or path.read_bytes() != content:
            check(shown, "record")
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = folder / ".partial"
            partial.write_bytes(content)
            move(partial, path)
        for former in existing:
            if former != path:
                remove(former)
    for path in chain.from_iterable(paths_by_name.values()):
        if _was_renamed(path):
            remove(path)


def _was_renamed(path: Path) -> bool:
    """Return True if the file's URL is now normalised differently, and has a file by that name."""
    try:
        old = orjson.loads(path.read_bytes())
        was, now = (file_name(url, old.get("key")) for url in (old["url"], normalise(old["url"])))
    except (ValueError, KeyError, TypeError):  # it is not ours
        return False
    return path.name == was != now and path.with_name(now).exists()
