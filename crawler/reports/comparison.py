"""A comparison as text, as JSON and as tests."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import orjson

from crawler.checks.templates import pages_under
from crawler.monitor.comparison import Comparison, Line
from crawler.monitor.differences import Group
from crawler.reports.junit import Case
from crawler.wording import counted, printable

EXAMPLES = 3
LINES_SHOWN = 40  # under a heading, except that of the regressions
LONGEST_LINE = 300
_HEADINGS = {
    Group.REGRESSION: "Regressions",
    Group.STRUCTURE: "Structure",
    Group.FINDING: "Findings",
    Group.PAGE: "Pages",
    Group.VALUE: "Prices, stock and dates",
    Group.UNSEEN: "Not seen",
}


class Side(NamedTuple):
    project: str
    run_id: str
    audited_at: str


class Report(NamedTuple):
    earlier: Side
    later: Side
    comparison: Comparison
    notices: list[str]
    unfinished: str | None = None  # what became of the later side's last crawl, if it made no audit

    @property
    def regressions(self) -> list[Line]:
        return [line for line in self.comparison.lines if line.change.group is Group.REGRESSION]

    @property
    def fails(self) -> bool:
        return bool(self.comparison.regressions or self.unfinished)


def sentence(line: Line) -> str:
    """Return it in words, as in `412 pages under /p/ lost offers.price in Product`."""
    template, text = line.template, line.change.text
    if template is None:
        return f"The site {text}"
    pages = pages_under(len(line.pages), template, line.among)
    return f"{pages[0].upper()}{pages[1:]} {text}"


def as_text(report: Report, *, runs: bool = True) -> str:
    """Without `runs`, the sides go by their projects, since a scan's runs are not kept."""
    comparison = report.comparison
    lines = [
        f"{label:<5}{side.run_id if runs else side.project}, "
        f"{side.audited_at[:16].replace('T', ' ')} UTC"
        for label, side in (("From", report.earlier), ("To", report.later))
    ]
    lines += [f"Warning: {notice}" for notice in report.notices]
    for group, of_group in groupby(comparison.lines, lambda line: line.change.group):
        every = list(of_group)
        shown = every if group is Group.REGRESSION else every[:LINES_SHOWN]
        lines += ["", _HEADINGS[group]]
        for line in shown:
            lines.append(f"  {sentence(line)}")
            for url, detail in line.served()[:EXAMPLES]:
                lines.append(f"      {url}  {detail or ''}".rstrip())
            lines += _more("     ", len(line.pages) - EXAMPLES, "page")
        lines += _more(" ", len(every) - len(shown), "line")
    regressed = comparison.regressions
    verdict = f"Regressions on {counted(regressed, 'page')}" if regressed else "No regression"
    lines += ["", f"{verdict}. Compared {counted(len(comparison.paired), 'page')}."]
    if report.unfinished:
        lines.append(f"The comparison fails. {report.unfinished}")
    return "\n".join(map(_one_line, lines))


def _more(indent: str, number: int, noun: str) -> list[str]:
    return [f"{indent} … and {counted(number, f'more {noun}')}"] if number > 0 else []


def _one_line(text: str) -> str:
    """Join its lines, since a build server may read the start of a line as a command."""
    whole = printable(" ".join(text.splitlines()))
    return whole if len(whole) <= LONGEST_LINE else f"{whole[:LONGEST_LINE]}…"


def as_json(report: Report) -> str:
    """Return the report in the shape of schemas/comparison.schema.json."""
    comparison = report.comparison
    whole = {
        "schema_version": "1.0",
        "from": report.earlier._asdict(),
        "to": report.later._asdict(),
        "notices": [*filter(None, [report.unfinished]), *report.notices],
        "finished": not report.unfinished,
        "pages_compared": len(comparison.paired),
        "pages_regressed": comparison.regressions,
        "changes": [
            {
                "group": line.change.group,
                "code": line.change.code,
                "type": line.change.type,
                "subject": line.change.subject,
                "template": line.template,
                "message": sentence(line),
                "count": len(line.pages),
                "pages": [
                    {"url": url, "page_url": line.spellings[url], "detail": detail}
                    for url, detail in sorted(line.pages.items())
                ],
            }
            for line in comparison.lines
        ],
    }
    return orjson.dumps(whole, option=orjson.OPT_INDENT_2).decode()


def as_cases(report: Report) -> Iterator[Case]:
    """Return a test for each page, which fails on a regression and is skipped if it was unseen."""
    templates, failures, unseen = dict(report.comparison.paired), defaultdict(list), {}
    for line in report.comparison.lines:
        for url, detail in line.pages.items():
            message = f"The page {line.change.text}" + (f": {detail}" if detail else "")
            if line.change.group is Group.REGRESSION:
                failures[url].append(message)
            elif line.change.group is Group.UNSEEN:
                unseen[url] = message
            else:
                continue
            templates.setdefault(url, line.template or "site")
    if report.unfinished:
        yield Case("run", "the last crawl finished", (report.unfinished,))
    for url, template in sorted(templates.items(), key=lambda pair: pair[::-1]):
        yield Case(template, url, tuple(failures.get(url, ())), unseen.get(url))
