"""`tiercrawl inspect`: fetching or reading one page, auditing it and formatting the result."""

import json
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from more_itertools import map_reduce
from scrapy import Request, Spider
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler import limits
from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.corrections import Correction
from crawler.checks.model import Finding, PageAudit, Place, Severity, finding_json
from crawler.discovery.urls import fetchable, normalise
from crawler.errors import BadInput, Halt
from crawler.formats import typed_urls
from crawler.formats.text_files import open_input
from crawler.ladder.climb import durur_of
from crawler.ladder.outcome import FETCHED, plain_headers
from crawler.markup.document import Document
from crawler.markup.emitters import where_to_edit
from crawler.markup.extract import extract_markup, markup_from_json
from crawler.markup.model import Markup, types_of
from crawler.operations.fixing import correction_json, correction_lines
from crawler.records.fields import PageView
from crawler.records.reader import Reader, Reading
from crawler.reports.faults import told_once
from crawler.reports.reasons import in_words
from crawler.reports.recommendations import condensed
from crawler.run.stop_rules import remedies_of
from crawler.wording import counted, printable

_SHOWN_PLACES = 5
_SHOWN_CHARACTERS = 100


class Inspection(NamedTuple):
    url: str
    markup: Markup
    audit: PageAudit


class InspectedPage(NamedTuple):
    """A page to inspect. One that comes from a file has no status and no headers."""

    document: Document
    status: int | None = None
    headers: dict[str, str] | None = None


class SinglePage(Spider):
    """A spider that fetches `url` through the ladder, and appends the result to `outcomes`."""

    name = "inspect"
    custom_settings = {"ITEM_PIPELINES": {}, "TIERCRAWL_STATELESS": True}
    url: str
    outcomes: list[InspectedPage | Halt]

    async def start(self) -> AsyncIterator[Request]:
        yield Request(self.url, self._fetched, errback=self._failed, dont_filter=True)

    def _fetched(self, response: Response) -> None:
        document = response.meta[FETCHED].document
        self.outcomes.append(InspectedPage(document, response.status, plain_headers(response)))

    def _failed(self, failure: Failure) -> None:
        durur = durur_of(failure)
        remedy = "Check the address, or save the page from a browser and inspect that file."
        remedy = remedies_of(self.crawler).get(durur.attempts[-1].reason, remedy)
        message = f"{self.url} could not be fetched: {in_words(str(durur))}. Tiers tried: {durur}."
        self.outcomes.append(Halt(f"{message} {remedy}"))


def url_named(target: str) -> str | None:
    """Return the URL to fetch, or None for a file.

    A name without a scheme is never fetched, because it may be a mistyped file name.
    """
    if os.path.exists(target) or not typed_urls.has_scheme(target.strip()):  # noqa: PTH110
        return None
    if typed_urls.has_credentials(target):
        raise BadInput("The URL holds a password. Save the page and inspect that file.")
    url = fetchable(target)
    if url is None:
        raise BadInput(f"{target!r} is not an http or https URL. Give one, or a file's path.")
    return url


def read_file(path: Path) -> InspectedPage:
    if not os.path.exists(path) and typed_urls.complete(str(path), None, "https"):  # noqa: PTH110
        raise BadInput(f"{path} does not exist. If it is a URL, begin it with https://.")
    with open_input(path) as file:
        body = file.read(limits.PAGE_BYTES + 1)
    if len(body) > limits.PAGE_BYTES:
        raise BadInput(f"{path} is over {limits.PAGE_BYTES // limits.MIB} MiB. Give one page.")
    document = Document(path.absolute().as_uri(), body, "text/html")
    if not body.strip():
        raise BadInput(f"{path} is empty. It should hold HTML or JSON-LD.")
    if not is_markup(document):
        raise BadInput(f"{path} holds neither HTML nor JSON-LD. Save the page as HTML only.")
    if document.text.lstrip().startswith(("{\\rtf", "From:", "MIME-Version:")):
        raise BadInput(f"{path} is rich text or a web archive. Save the page as HTML only.")
    return InspectedPage(document)


def inspect(source: InspectedPage, options: AuditOptions) -> Inspection:
    document, status, headers = source
    is_json = document.is_json
    markup = markup_from_json([document.text]) if is_json else extract_markup(document)
    audit = Auditor(options).audit(
        markup, document.url, None if is_json else document, status=status, headers=headers
    )
    url = normalise(document.url) if fetchable(document.url) else document.url
    return Inspection(url, markup, audit)


def is_markup(document: Document) -> bool:
    return document.is_text and (document.is_json or "<" in document.text)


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
        "findings": [finding_json(f, url, audit.url, audit.places.get(f)) for f in audit.findings],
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
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"
