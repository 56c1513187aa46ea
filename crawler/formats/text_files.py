"""Reading text and JSON as editors, shells and spreadsheets save them."""

import io
import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crawler.errors import BadInput
from crawler.formats.legacy_text import as_western, blotted, has_legacy_bytes

logger = logging.getLogger(__name__)

OnUnreadable = Callable[[int], None]

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_BOM = "\ufeff"
_AS_UTF_8 = 'save it as UTF-8 (in Excel, "CSV UTF-8" or .xlsx)'
_DOS_END_OF_FILE = "\x1a"
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]|\x1b\$")  # the last begins ISO-2022 text
_NOT_TEXT = {
    b"%PDF-": "a PDF",
    b"{\\rtf": "a rich-text (RTF) document",
    b"PK\x03\x04": "a ZIP archive or an office document",
    b"\x1f\x8b": "a gzip archive",
}

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_JSON_TOKEN = re.compile(rf"({_STRING})(\s*:)?|[{{}}]|NaN|Infinity")
# What stands where the parser stopped, and what to do about it.
_JSON_SLIPS = {
    r"//|/\*|#": "JSON has no comments. Remove this one",
    r"[“”„‘’«»]": 'curly quotes are not JSON. Retype them as straight ones (")',
    r"```": "a Markdown code fence is not JSON. Remove the lines of backticks",
    r"'": 'JSON takes double quotes ("), not single ones',
    r"(True|False|None|TRUE|FALSE|NULL)\b": "write true, false and null in lower case",
    r"[\u00a0\u200b\u202f\u3000]": "there is an invisible special space. Retype it as a plain one",
    r"\\": "a backslash inside a string must be doubled (\\\\)",
    r"$": "the file ends too soon. Close every { and [",
}
_JSON_COMPLAINTS = {
    "Expecting ','": "a comma or a closing bracket is missing before this point",
    "Expecting ':'": "a colon is missing after the key",
    "Expecting property": 'a key in double quotes (") is needed here',
    "Expecting value": 'a value is needed here. Text goes in double quotes (")',
    "Extra data": "there is more after the closing bracket. Remove it",
    "Invalid \\": "a backslash inside a string must be doubled (\\\\)",
    "Invalid control": 'a string holds a tab or a line break. Close it with a straight quote (")',
    "Unterminated": 'a string is never closed. End it with a straight quote (")',
}


def read_text(path: Path) -> str:
    """The file's text, with `\\n` line ends and no byte order mark."""
    with open_input(path) as file:
        return "".join(decode_lines(file, path))


def read_json(path: Path) -> Any:
    """The file's value. A slip is located by line, and never guessed at."""
    text = read_text(path)
    if not text.strip():
        raise BadInput(f"{path} is empty. It should hold JSON.")
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise _located(path, text, *_explain(error)) from None
    except (RecursionError, ValueError):
        raise BadInput(f"{path} nests too deeply or holds too long a number to read.") from None
    if slip := _tolerated_slip(text):
        raise _located(path, text, *slip)
    return value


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


def decode_lines(
    file: io.BufferedReader, path: Path, on_unreadable: OnUnreadable | None = None
) -> Iterator[str]:
    """Stream the lines of an open file in any Unicode encoding, or in Windows-1252.

    A line in another encoding is refused. A caller that may not need its words passes
    `on_unreadable`, which is told its number, and gets the line with them blotted out.
    """
    warned = False
    for number, line in enumerate(_unicode_lines(file, path), start=1):
        if not has_legacy_bytes(line):
            yield line
        elif western := as_western(line):
            if not warned:
                warned = True
                _warn_of_guess(path, number, line, western)
            yield western
        elif on_unreadable:
            on_unreadable(number)
            yield blotted(line)
        else:
            raise unknown_encoding(path, number)


def unknown_encoding(path: Path, line: int) -> BadInput:
    return BadInput(
        f"{path}, line {line}, is not UTF-8 but in an older encoding, such as Windows-1251 or "
        f"Shift-JIS, and the file does not say which. To have it read, {_AS_UTF_8}."
    )


def _warn_of_guess(path: Path, number: int, line: str, western: str) -> None:
    """Aloud, since some bytes fit two languages: the French è is the Czech č."""
    words = re.finditer(r"[A-Za-z\x80-\U0010ffff]+", line)
    word = next(western[w.start() : w.end()] for w in words if has_legacy_bytes(w[0]))
    logger.warning(
        "%s is not UTF-8 and was read as Windows-1252, which gives %r on line %d. "
        "If that is wrong, %s.",
        path,
        word[:60],
        number,
        _AS_UTF_8,
    )


def _unicode_lines(file: io.BufferedReader, path: Path) -> Iterator[str]:
    head = file.peek()
    for signature, kind in _NOT_TEXT.items():
        if head.startswith(signature):
            raise BadInput(f"{path} is {kind}, not plain text. Save it as plain text (UTF-8).")
    encoding = _wide_encoding(head) or "utf-8"
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    remedy = "Save it again as plain text (UTF-8)."
    with io.TextIOWrapper(file, encoding, errors) as lines:
        try:
            for number, line in enumerate(lines, start=1):
                if _CONTROL.search(line):
                    raise BadInput(
                        f"{path} is binary or damaged: line {number} holds a control character. "
                        + remedy
                    )
                # Files joined with `cat` have a mark at the start of each part.
                yield line.lstrip(_BOM).removesuffix(_DOS_END_OF_FILE)
        except UnicodeDecodeError:
            raise BadInput(f"{path} is binary or damaged. {remedy}") from None


def _wide_encoding(head: bytes) -> str | None:
    for encoding in _WIDE_ENCODINGS:
        if head.startswith(_BOM.encode(encoding)):
            return encoding
    if b"\0" not in head:
        return None

    def ascii_share(encoding: str) -> float:
        text = head.decode(encoding, "replace")
        return sum(letter.isascii() and letter != "\0" for letter in text) / len(text)

    # Line ends and punctuation are ASCII in every language, and only the right encoding finds
    # them. UTF-32 read as UTF-16 finds half of them.
    best = max(_WIDE_ENCODINGS, key=ascii_share)
    return best if ascii_share(best) >= 0.1 else None


def _explain(error: json.JSONDecodeError) -> tuple[int, str]:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    trailing_comma = "there is a trailing comma before the closing bracket. Remove it"
    # Python 3.13 points at the comma, earlier versions at the bracket.
    if re.match(r",\s*[]}]", rest):
        return error.pos, trailing_comma
    if before.endswith(",") and rest.startswith(("]", "}")):
        return len(before) - 1, trailing_comma
    for pattern, remedy in _JSON_SLIPS.items():
        if re.match(pattern, rest):
            return error.pos, remedy
    remedies = (text for start, text in _JSON_COMPLAINTS.items() if error.msg.startswith(start))
    return error.pos, next(remedies, error.msg)


def _tolerated_slip(text: str) -> tuple[int, str] | None:
    """Find what Python's parser lets through: a repeated key, whose last value wins, and NaN."""
    open_objects: list[dict[str, int]] = []
    for token in _JSON_TOKEN.finditer(text):
        string, colon = token.groups()
        if token[0] == "{":
            open_objects.append({})
        elif token[0] == "}":
            open_objects.pop()
        elif not string:
            return token.start(), f"{token[0]} is not a JSON number. Write a number or null"
        elif colon:
            first = open_objects[-1].setdefault(json.loads(string), token.start())
            if first != token.start():
                return token.start(), (
                    f"the key {string} was already given on line {_line_at(text, first)}. "
                    "Keep one of the two"
                )
    return None


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _located(path: Path, text: str, position: int, problem: str) -> BadInput:
    column = position - text.rfind("\n", 0, position)
    return BadInput(f"{path}, line {_line_at(text, position)}, column {column}: {problem}.")
