"""`tiercrawl inspect`: auditing one page, and formatting the result."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from more_itertools import map_reduce

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.corrections import Correction
from crawler.checks.model import Finding, PageAudit, Place, Severity, finding_json
from crawler.discovery.urls import fetchable, normalise
from crawler.markup.document import Document
from crawler.markup.emitters import where_to_edit
from crawler.markup.extract import extract_markup, markup_from_json
from crawler.markup.model import Markup, types_of
from crawler.masking import masked
from crawler.operations.fixing import correction_json, correction_lines
from crawler.operations.given_page import GivenPage
from crawler.records.fields import PageView
from crawler.records.reader import Reader, Reading
from crawler.reports.faults import told_once
from crawler.reports.recommendations import condensed
from crawler.wording import counted, printable, shortened

_SHOWN_PLACES = 5
_SHOWN_CHARACTERS = 100


class Inspection(NamedTuple):
    url: str
    markup: Markup
    audit: PageAudit

    def findings_json(self) -> list[dict[str, Any]]:
        url, _, audit = self
        return [finding_json(f, url, audit.url, audit.places.get(f)) for f in audit.findings]

    def without_secrets(self) -> "Inspection":
        """Mask the page's own address. Its markup stays whole, since people copy it."""
        url, markup, audit = self
        return Inspection(masked(url), markup, replace(audit, url=audit.url and masked(audit.url)))


def inspect(source: GivenPage, options: AuditOptions) -> Inspection:
    document, status, headers = source
    is_json = document.is_json
    markup = markup_from_json([document.text]) if is_json else extract_markup(document)
    audit = Auditor(options).audit(
        markup, document.url, None if is_json else document, status=status, headers=headers
    )
    url = normalise(document.url) if fetchable(document.url) else document.url
    return Inspection(url, markup, audit)


def records_of(document: Document, reader: Reader, concept: str | None, source: str) -> Reading:
    concept = concept or reader.taxonomy.classify(document.url)
    page = PageView(document)
    if document.is_html or reader.reads_json(concept):
        return reader.read(page, concept, source)
    return Reading(concept, failure="the response is not HTML, and no field has jmespath")


def as_json(
    inspection: Inspection, reading: Reading | None = None, corrections: Sequence[Correction] = ()
) -> str:
    """Format as in schemas/inspection.schema.json, in ASCII, which is safe on any terminal."""
    url, markup, audit = inspection
    result: dict[str, object] = {
        "url": url,
        "structured_data": markup.nodes,
        "features": [{"feature": name, "eligible": ok} for name, ok in audit.features],
        "findings": inspection.findings_json(),
        "corrections": [correction_json(correction, url) for correction in corrections],
    }
    if reading:
        result |= {"records": reading.shown(), "record_failure": reading.failure}
    return json.dumps(result, indent=2)


def as_text(
    inspection: Inspection, reading: Reading | None = None, corrections: Sequence[Correction] = ()
) -> str:
    url, markup, audit = inspection
    lines = [url, "", counted(len(markup.nodes), "node")]
    for block in markup.blocks:
        place = f"{block.syntax}, line {block.line}" if block.line else block.syntax
        place += f", by {block.emitter}" if block.emitter else ""
        for node in block.nodes:
            lines.append(f"  {_short('+'.join(types_of(node))) or '(untyped)'} ({place})")
            lines += _outline(node, "    ")
    if audit.features:
        lines += ["", "Rich results"]
        lines += [
            f"  {name}: {'eligible' if ok else 'not eligible'}" for name, ok in audit.features
        ]
    lines += ["", counted(len(audit.findings), "finding")]
    features = told_once(audit.findings)
    audit = condensed(audit.without(lambda finding: finding not in features))
    ordered = sorted(audit.findings, key=lambda found: list(Severity).index(found.severity))
    for finding, like in map_reduce(ordered, lambda found: found._replace(node="")).items():
        concerned = ", ".join(features.get(like[0], ())) or finding.feature
        places = [audit.places.get(each, Place()) for each in like]
        lines += _described(finding._replace(feature=concerned), places)
    edits = {f.emitter: edit for f in ordered if (edit := where_to_edit(f.emitter))}
    lines += ["", "Written by", *(f"  {by}. {edit}" for by, edit in edits.items())] if edits else ()
    lines += ["", *correction_lines(corrections)] if corrections else ()
    lines += _records(reading) if reading else ()
    return "\n".join(printable(line.replace("\n", " ")) for line in lines)


def _records(reading: Reading) -> Iterator[str]:
    yield from ("", f"{counted(len(reading.records), 'record')} of the concept {reading.concept}")
    for key, fields in reading.records.items():
        yield from [f"  {_short(key)}"] if key else ()
        yield from (f"    {_short(name)}: {_short(value)}" for name, value in fields.items())
    if reading.failure:
        yield f"  Not read: {reading.failure}."


def _outline(node: dict[str, Any], indent: str) -> Iterator[str]:
    for name, given in node.items():
        if name in ("@context", "@type"):
            continue
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, dict):
                yield f"{indent}{_short(name)}: {_short('+'.join(types_of(value)))}".rstrip()
                yield from _outline(value, indent + "  ")
            else:
                yield f"{indent}{_short(name)}: {_short(value)}"


def _described(finding: Finding, places: list[Place]) -> Iterator[str]:
    """Describe a fault once, with the first places of the like nodes that have it."""
    feature = f" ({finding.feature})" if finding.feature else ""
    nodes = f", in {len(places)} nodes" if len(places) > 1 else ""
    yield f"  {finding.severity} {finding.code}{feature}: {finding.message}"
    yield f"    at:    {finding.path}{nodes}"
    for place in places[:_SHOWN_PLACES]:
        if place.block:
            line = f", line {place.line}" if place.line else ""
            yield f"    in:    {place.syntax} block {place.block}{line}"
        if finding.emitter:
            yield f"    by:    {finding.emitter}"
        if place.excerpt and place.excerpt != finding.value:
            yield f"    near:  {place.excerpt}"
    if len(places) > _SHOWN_PLACES:
        yield f"    and {len(places) - _SHOWN_PLACES} more, which --json lists"
    if finding.value:
        yield f"    value: {_short(finding.value)}"
    yield f"    fix:   {finding.fix}"


def _short(value: object) -> str:
    text = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
    return shortened(text, _SHOWN_CHARACTERS)
