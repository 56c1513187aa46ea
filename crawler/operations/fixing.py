"""`tiercrawl fix`: a page's corrections as text and as JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from more_itertools import map_reduce

from crawler.checks.corrections import CorrectedPage, Correction
from crawler.checks.model import Finding, Severity, finding_json
from crawler.markup.model import Syntax
from crawler.wording import counted, printable


def correction_json(correction: Correction, url: str) -> dict[str, Any]:
    """Return the correction as in schemas/fix.schema.json."""
    changes = [
        {"description": change.description, "source": change.source, "line": change.line}
        for change in correction.changes
    ]
    return correction._asdict() | {
        "diff": "\n".join(correction.diff()),
        "changes": changes,
        "mends": [finding_json(finding, url, url) for finding in correction.mends],
        "needs": [finding_json(finding, url, url) for finding in correction.needs],
    }


def as_json(url: str, page: CorrectedPage, output: str | None = None) -> str:
    result = {
        "url": url,
        "corrections": [correction_json(correction, url) for correction in page.corrections],
        "left": [finding_json(finding, url, url, place) for finding, place in page.left],
        "output": output,
    }
    return json.dumps(result, indent=2)


def as_text(url: str, page: CorrectedPage, output: str | None = None) -> str:
    lines = [url, "", *correction_lines(page.corrections)]
    corrected = {(correction.syntax, correction.block) for correction in page.corrections}
    if others := [left for left in page.left if left.place[:2] not in corrected]:
        lines += ["", "Left for a person"]
    for (severity, message), like in map_reduce(others, lambda p: _said(p.finding)).items():
        finding, place = like[0]
        more = f", and {len(like) - 1} more" if like[1:] else ""
        lines += [
            f"  {severity}: {message}",
            f"    at:    {finding.path}, in {_heading(*place[:3])}{more}",
        ]
        lines += [f"    value: {finding.value}"] if finding.value else ()
        lines.append(f"    fix:   {finding.fix}")
    mended = sum(finding.is_error for each in page.corrections for finding in each.mends)
    left = sum(finding.severity is Severity.ERROR for finding, _ in page.left)
    lines += ["", f"{counted(mended, 'error')} mended, {left} left."]
    if output:
        lines.append(f"Wrote {output}.")
        if any(syntax is not Syntax.JSON_LD for syntax, _ in corrected):
            lines[-1] += " Make the changes to its tags by hand."
    return "\n".join(printable(line.replace("\n", " ")) for line in lines)


def correction_lines(corrections: Sequence[Correction]) -> Iterator[str]:
    yield counted(len(corrections), "correction")
    for correction in corrections:
        emitter = f", by {correction.emitter}" if correction.emitter else ""
        heading = _heading(*correction[:3]) if correction.before else "a new json-ld block"
        yield from ("", f"  {heading}{emitter}")
        yield from _listed("mends", correction.mends)
        for change, like in map_reduce(correction.changes, lambda each: each[:3]).items():
            description, source, line = change
            where = f"line {line}: " if line else ""
            times = f" ({len(like)} times)" if like[1:] else ""
            yield f"    do:    {where}{description}{times}{f', from {source}' if source else ''}"
        yield from _listed("needs", correction.needs)
        yield from (f"    {line.expandtabs(4)}" for line in correction.diff())


def _heading(syntax: str | None, block: int | None, line: int | None) -> str:
    if not block:
        return "the page"
    return f"{syntax} block {block}" + (f", line {line}" if line else "")


def _said(finding: Finding) -> tuple[Severity, str]:
    return finding.severity, finding.message


def _listed(label: str, findings: Iterable[Finding]) -> Iterator[str]:
    """Say each fault once, though it is an error for one rich result and a warning for another."""
    for message, like in map_reduce(findings, lambda finding: finding.message).items():
        severity = max(like, key=lambda finding: finding.is_error).severity
        paths = [*dict.fromkeys(finding.path for finding in like)]
        more = f" and {len(paths) - 1} more" if paths[1:] else ""
        yield f"    {label}: {severity}: {message} (at {paths[0]}{more})"
