"""A scan's verdict for GitHub Actions: a job summary and annotations."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

from crawler.wording import counted, printable

SUMMARY_BYTES = 900_000  # a summary of over 1 MiB is dropped whole
ANNOTATIONS = 10  # of each level, which is all that a step keeps
PAGES_SHOWN = 5
LONGEST_TEXT = 500


class Problem(NamedTuple):
    kind: str  # our own word, such as `Regression`
    message: str
    pages: Mapping[str, str | None]  # by URL, with each page's own value
    fails: bool


def job_summary(verdict: str, notices: Sequence[str], problems: Sequence[Problem]) -> str:
    """Return Markdown. All that a site may have written is code, where not even a URL is a link."""
    blocks = [f"## tiercrawl: {verdict}\n\n", *(f"{_code(notice)}\n\n" for notice in notices)]
    blocks += map(_item, problems)
    sizes = accumulate(len(block.encode()) for block in blocks)
    fitting = len([*takewhile(lambda size: size <= SUMMARY_BYTES, sizes)])
    rest = f"\n… and {len(blocks) - fitting:,} more, in the report.\n"
    return "".join(blocks[:fitting]) + (rest if fitting < len(blocks) else "")


def annotations(problems: Sequence[Problem], file_of: Callable[[str], str | None]) -> Iterator[str]:
    """Yield a workflow command for each of the first problems, on its first page with a file."""
    for level, fails in (("error", True), ("warning", False)):
        for problem in islice((each for each in problems if each.fails is fails), ANNOTATIONS):
            file = next(filter(None, map(file_of, problem.pages)), None)
            place = f",file={_escaped(printable(file), '%:,')}" if file else ""
            text = "\n".join(map(_one_line, [problem.message, *_pages(problem)]))
            yield f"::{level} title={problem.kind}{place}::{_escaped(text, '%')}"


def _item(problem: Problem) -> str:
    pages = "".join(f"  - {_code(page)}\n" for page in _pages(problem))
    mark = "❌ " if problem.fails else ""
    return f"- {mark}**{problem.kind}** {_code(problem.message)}\n{pages}"


def _pages(problem: Problem) -> Iterator[str]:
    for url, value in islice(problem.pages.items(), PAGES_SHOWN):
        yield f"{url}  {value or ''}".rstrip()
    if len(problem.pages) > PAGES_SHOWN:
        yield f"… and {counted(len(problem.pages) - PAGES_SHOWN, 'more page')}"


def _one_line(text: str) -> str:
    line = printable(" ".join(text.split())).encode(errors="replace").decode()
    return line if len(line) <= LONGEST_TEXT else f"{line[:LONGEST_TEXT]}…"


def _code(text: str) -> str:
    return "` {} `".format(_one_line(text).replace("`", "'"))


def _escaped(text: str, special: str) -> str:
    return re.sub(f"[{special}\r\n]", lambda found: f"%{ord(found[0]):02X}", text)
