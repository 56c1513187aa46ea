"""The tool that compares two audits."""

from typing import Annotated

from pydantic import Field

from crawler.checks.comparison import Line
from crawler.checks.differences import Group
from crawler.config.project import load_project
from crawler.errors import BadInput
from crawler.mcp_server.results import (
    EXAMPLES,
    Limit,
    Offset,
    Result,
    Slug,
    paged,
    site_text,
)
from crawler.operations.compare import compare_audits, compare_with_staging
from crawler.reports.comparison import sentence

Moment = Annotated[str | None, Field(description="A run id, or a date such as 2026-03-31.")]


def compare(
    project: Slug,
    earlier: Moment = None,
    later: Moment = None,
    staging: Annotated[str | None, Field(description="The project of a staging copy.")] = None,
    change: Annotated[
        int | None, Field(ge=1, description="A change's `number`, to list all its pages.")
    ] = None,
    offset: Offset = 0,
    limit: Limit = 20,
) -> Result:
    """Show what changed between two audits, by default the last two, with regressions first.

    With `staging`, `earlier` is an audit of production and `later` one of its staging copy.
    """
    loaded = load_project(project)
    if staging is None:
        report = compare_audits(loaded, earlier, later)
    else:
        report = compare_with_staging(loaded, load_project(staging), earlier, later)
    lines = [*enumerate(report.comparison.lines, 1)]
    unseen = {url for _, line in lines if line.change.group is Group.UNSEEN for url in line.pages}
    result = {
        "pages_regressed": report.comparison.regressions,
        "coverage": {"earlier": report.earlier._asdict(), "later": report.later._asdict()}
        | {"pages_compared": len(report.comparison.paired), "pages_not_seen": len(unseen)}
        | {"warnings": report.notices},
    }
    if change is None:
        return result | {"changes": paged(lines, lambda each: _change(*each), offset, limit)}
    if change > len(lines):
        raise BadInput(f"There is no change {change}: this comparison has {len(lines)}.")
    line = lines[change - 1][1]
    pages = paged(sorted(line.pages.items()), _changed_page, offset, limit)
    return result | {"change": sentence(line), "pages": pages}


def _change(number: int, line: Line) -> Result:
    return {
        "number": number,
        "group": line.change.group,
        "code": line.change.code,
        "message": sentence(line),
        "pages": len(line.pages),
        "examples": [*map(_changed_page, sorted(line.pages.items())[:EXAMPLES])],
    }


def _changed_page(page: tuple[str, str | None]) -> Result:
    return {"url": page[0], "detail": site_text(page[1])}
