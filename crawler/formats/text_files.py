"""Reading text and JSON as editors, shells and spreadsheets save them."""

import io
import json
import logging
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import orjson
from frostwork.encoding import autodetect_encoding
from more_itertools import batched
from w3lib.encoding import read_bom, to_unicode

from crawler.errors import BadInput

logger = logging.getLogger(__name__)

# zipfile raises RuntimeError for a password, and for a method that it lacks.
BAD_ARCHIVE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

ZIP = b"PK\x03\x04"
OLE = b"\xd0\xcf\x11\xe0"  # how both .xls and encrypted .xlsx files begin
_BOM = "\ufeff"
_DOS_END_OF_FILE = "\x1a"
_LINES_AT_ONCE = 200
_SAMPLE_BYTES = 64 * 1024  # of lines that are not UTF-8, from which their encoding is guessed
_DAMAGED = "is binary, damaged or in a rare encoding. Save the file again as plain text (UTF-8)."
_GUESSED = (
    "%s is not UTF-8 and was read as %s, which gives %r. "
    'If that is wrong, save it as UTF-8 (in Excel, "CSV UTF-8" or .xlsx).'
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]|\x1b\$")  # the last begins ISO-2022 text
_UNDECODED = re.compile("[\udc80-\udcff]")  # as `surrogateescape` leaves them
# Unless told to expect a Western language, the detector reads Excel's £5 as the Polish Ł5.
_WESTERN_SITE = "https://example.fr"
_NOT_WESTERN = re.compile(
    rb"[\x8a\x8d-\x90\x9a\x9d-\x9f\xd0\xdd\xde\xf0\xfd\xfe]|[a-z][\xa1-\xbf][a-z]|[\x80-\xff]{4}"
)
_NOT_TEXT = {
    b"%PDF-": "a PDF",
    b"{\\rtf": "a rich-text (RTF) document",
    ZIP: "a ZIP archive or an office document",
    b"\x1f\x8b": "a gzip archive",
}


def read_text(path: Path) -> str:
    """Return the file's text, with `\\n` line ends and no byte order mark."""
    with open_input(path) as file:
        return "".join(decode_lines(file, path))


def read_json(path: Path) -> Any:
    """Return the file's value. Raise BadInput with the line and column of a syntax error."""
    text = read_text(path)
    if not text.strip():
        raise BadInput(f"{path} is empty. It should hold JSON.")

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise BadInput(f'{path}: the key "{key}" is given twice in one object. Keep one.')
        return members

    try:
        orjson.loads(text)  # Its messages are clearer, but it cannot see a repeated key.
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except RecursionError:
        raise BadInput(f"{path} nests too deeply to read.") from None


@contextmanager
def open_input(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file that the user named. It is opened only once, so it may be a pipe."""
    if path.is_dir():
        raise BadInput(f"{path} is a folder. Name a file inside it.")
    try:
        file = path.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        raise BadInput(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise BadInput(
            f"{path} cannot be read ({error.strerror}). "
            "Check its permissions, and close any program that holds it open."
        ) from None
    with file:
        yield file


def decode_lines(file: io.BufferedReader, path: Path) -> Iterator[str]:
    """Yield the lines of an open file. Guess an encoding that is not Unicode, with a warning."""
    encoding, sample = "UTF-8", b""
    for lines in batched(_unicode_lines(file, path), _LINES_AT_ONCE):
        beyond_ascii = [line for line in lines if not line.isascii()]
        undecoded = list(filter(_UNDECODED.search, beyond_ascii))
        if undecoded and len(sample) < _SAMPLE_BYTES:
            sample += b"".join(map(_as_bytes, undecoded)) + b"\n"
            hint = None if _NOT_WESTERN.search(sample) else _WESTERN_SITE
            if (guess := autodetect_encoding(sample, url=hint)) != encoding:
                encoding = guess
                word = next(word for word in sample.split() if not word.isascii())
                logger.warning(_GUESSED, path, encoding, to_unicode(word, encoding)[-60:])
        # Lines of UTF-8 may be mixed in, but a short word in another script can also pass for it.
        by_chance = encoding != "windows-1252" and len(undecoded) * 2 > len(beyond_ascii)
        recoded = set(beyond_ascii if by_chance else undecoded)
        for line in lines:
            yield to_unicode(_as_bytes(line), encoding) if line in recoded else line


def _as_bytes(line: str) -> bytes:
    return line.encode(errors="surrogateescape")


def _unicode_lines(file: io.BufferedReader, path: Path) -> Iterator[str]:
    head = file.peek()
    for signature, kind in _NOT_TEXT.items():
        if head.startswith(signature):
            raise BadInput(f"{path} is {kind}, not plain text. Save it as plain text (UTF-8).")
    encoding = read_bom(head)[0] or "utf-8"
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    with io.TextIOWrapper(file, encoding, errors) as lines:
        try:
            for number, line in enumerate(lines, start=1):
                if _CONTROL.search(line):
                    raise BadInput(f"{path}, line {number}, {_DAMAGED}")
                # Files joined with `cat` have a mark at the start of each part.
                yield line.lstrip(_BOM).removesuffix(_DOS_END_OF_FILE)
        except UnicodeDecodeError:
            raise BadInput(f"{path} {_DAMAGED}") from None
