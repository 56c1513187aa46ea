"""One issue or incident as Markdown for a tracker.

A tracker makes mentions, links and references of bare words, and no backslash prevents that. So
whatever is not a plain word is written as code.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

from crawler.checks.traffic import TrafficTotals, had_clicks, total_clicks
from crawler.markup.emitters import where_to_edit
from crawler.monitor.evidence import Evidence
from crawler.reports.corrections import IssueCorrection, change_in_words
from crawler.reports.snippets import to_add
from crawler.reports.topics import Topic
from crawler.wording import counted, for_clients, printable

MOST_BYTES = 30_000  # Jira takes 32,767 characters, and GitHub 65,536
_TITLE_BYTES = 240  # both take 255 characters
_SENTENCE_BYTES = 700
_BLOCK_BYTES = 5_000
_MOST_CHANGES = 4
_WORD = re.compile(r"""([("]*)(.*?)([)",.;:]*)""")
_PLAIN = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)*|\d{1,3}(?:,\d{3})*|[>&…]|")


def ticket(
    topic: Topic,
    project: str,
    evidence: Evidence | None = None,
    correction: IssueCorrection | None = None,
    traffic: TrafficTotals | None = None,
) -> str:
    """Return the ticket, with as many of its URLs as fit."""
    clicks = total_clicks(map(topic.page_clicks.get, topic.urls))
    had = had_clicks(clicks, len(topic.urls), traffic)
    start, end = ticket_parts(topic, had, project, evidence, correction)
    room = MOST_BYTES - len(f"{start}{end}".encode())
    return "\n\n".join(filter(None, [start, *_pages(topic, room), end]))


def ticket_parts(
    topic: Topic,
    had: str,
    project: str,
    evidence: Evidence | None,
    correction: IssueCorrection | None,
) -> tuple[str, str]:
    """Return a ticket before and after its list of pages. `had` tells of their clicks."""
    fix = topic.fix if project else for_clients(topic.fix)
    start = [
        f"# {_prose(topic.title, _TITLE_BYTES)}",
        "## Cause",
        _prose(f"{topic.title}. {topic.where}."),
        _prose(f"{topic.cost} {had}"),
        *_evidence(topic, evidence),
        "## Fix",
        _prose(f"{fix} {where_to_edit(topic.finding.emitter) or ''}"),
        *_markup(topic, correction),
    ]
    end = [
        "## Verify",
        _fenced(topic.command(project), "sh"),
        f"It exits with 0 once this {topic.kind} is gone, and with 4 until then."
        if topic.spider == "scrapling"
        else f"The {topic.kind} `{topic.id}` is gone once that run's report no longer lists it.",
    ]
    return "\n\n".join(filter(None, start)), "\n\n".join(end if project else ())


def _evidence(topic: Topic, evidence: Evidence | None) -> Iterator[str]:
    if evidence is None or not evidence.now:
        if value := topic.finding.value:
            yield from ("## Evidence", _fenced(_cut(value, _SENTENCE_BYTES)))
        return
    yield from ("## Evidence", f"On {_code(_cut(evidence.url, _SENTENCE_BYTES))}")
    sides = (f"Before, on {evidence.before_at}:", evidence.before), ("Now:", evidence.now)
    for label, lines in sides:
        if lines:
            yield from (label, _fenced(_cut("\n".join(lines), 2 * _SENTENCE_BYTES)))
    if evidence.emitter:
        yield _prose(f"Written by: {evidence.emitter}.")
    if evidence.arrived:
        yield _prose(f"New on the page: {'; '.join(evidence.arrived)}.")


def _markup(topic: Topic, found: IssueCorrection | None) -> Iterator[str]:
    if found is None:
        if snippet := to_add(topic.finding):
            yield "Add this, with the site's own values:"
            yield _fenced(_cut(snippet, _BLOCK_BYTES), "json")
        return
    url, correction = found
    line = f", at line {correction.line:,}" if correction.line else ""
    yield from ("## Corrected markup", f"For {_code(_cut(url, _SENTENCE_BYTES))}{line}:")
    notes = [change_in_words(change) for change in correction.changes]
    needs = [f"Still to do: {finding.message}" for finding in correction.needs]
    shown = (note for each in (notes, needs) for note in [*dict.fromkeys(each)][:_MOST_CHANGES])
    yield "\n".join(f"- {_prose(note, _TITLE_BYTES)}" for note in shown)
    if correction.before:
        yield _fenced(_cut("\n".join(correction.diff()), _BLOCK_BYTES), "diff")
    if len((block := _fenced(correction.after.strip("\r\n"))).encode()) > _BLOCK_BYTES:
        yield "The whole block is too long for a ticket. `tiercrawl fix` prints it for any page."
    elif correction.after:
        yield from ("The whole of it, to paste:", block)


def _pages(topic: Topic, room: int) -> Iterator[str]:
    if not topic.urls:
        return
    lines = (
        f"- {_code(url)}" + ("" if clicks is None else f" ({counted(clicks, 'click')})")
        for url, clicks in ((url, topic.page_clicks.get(url)) for url in topic.urls)
    )
    listed = _fitting([*lines], room - 200)  # less the heading and the last line
    yield from (f"## Pages ({len(topic.urls):,})", "\n".join(listed))
    if more := len(topic.urls) - len(listed):
        yield f"… and {more:,} more. The audit's findings file lists them all."


def _fitting(pieces: Sequence[str], room: int) -> Sequence[str]:
    """Return the first pieces that fit, with a separator after each."""
    ends = accumulate(len(piece.encode()) + 1 for piece in pieces)
    return pieces[: sum(1 for _ in takewhile(lambda end: end <= room, ends))]


def _prose(text: str, most_bytes: int = _SENTENCE_BYTES) -> str:
    """Return one line of text. It must not begin with the site's own."""
    words = []
    for word in _cut(text, most_bytes).split():
        parts = _WORD.fullmatch(word)
        assert parts  # every part of the expression is optional
        words.append(word if _PLAIN.fullmatch(parts[2]) else parts[1] + _code(parts[2]) + parts[3])
    shown = _fitting(words, most_bytes + 5)
    return " ".join(shown if len(shown) == len(words) else [*shown, "…"])


def _code(text: str) -> str:
    text = " ".join(_shown(text).splitlines())
    ticks, space = _ticks(text, 1), " " if "`" in text else ""
    return f"{ticks}{space}{text}{space}{ticks}"


def _fenced(text: str, language: str = "") -> str:
    ticks = _ticks(text, 3)
    return f"{ticks}{language}\n{_shown(text)}\n{ticks}"


def _ticks(text: str, fewest: int) -> str:
    """Return more backticks than the text has in a row, so that it cannot end its own quotation."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])


def _shown(text: str) -> str:
    return printable(text.replace("\r\n", "\n")).encode(errors="replace").decode()


def _cut(text: str, most_bytes: int) -> str:
    """Cut it, counting its backticks threefold, since they lengthen the quotation at both ends."""
    whole = _shown(text).encode()
    most_bytes //= 3 if b"`" * 10 in whole else 1
    return whole[:most_bytes].decode(errors="ignore") + ("…" if len(whole) > most_bytes else "")
