"""Images that the markup names, and that Google cannot use."""

from collections.abc import Iterator, Mapping, Sequence

from crawler.checks.image_files import ImageFile
from crawler.checks.model import Finding, ImageUse, Severity
from crawler.checks.rich_results.query import is_any
from crawler.checks.rich_results.value_limits import LOGO_SIDE
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, mentions_on

FEWEST_PIXELS = 50_000
_PICTURED = ("Product", "Article", "Recipe", "Event")


def _rule(name: str, fault: str, fix: str, work: str) -> Rule:
    return Rule(
        f"image.{name}",
        "broken_image",
        Severity.WARNING,
        f"The {{subject}} that the markup names {fault}",
        fix,
        "https://developers.google.com/search/docs/appearance/google-images",
        row_type="(images)",
        row_work=work,
    )


GONE = _rule(
    "gone", "is gone", "Restore the file, or name one that exists.", "Restore the missing {subject}"
)
FORMAT = _rule(
    "format",
    "is in no image format that Google reads",
    "Name the file itself, as JPEG, PNG, WebP, GIF, AVIF, BMP or SVG, and not a page about it.",
    "Replace the {subject} that Google cannot read",
)
SMALL = _rule(
    "small",
    "is smaller than Google asks for",
    f"Name a larger one: {FEWEST_PIXELS:,} pixels in all, or {LOGO_SIDE} on each side of a logo.",
    "Name a larger {subject}",
)


def _run(site: Site) -> Iterator[SiteFinding]:
    for page in site.pages() if site.images else ():
        found = _findings(mentions_on(page).images, site.images or {})
        yield from (SiteFinding(page.url, finding) for finding in found)


def _findings(uses: Sequence[ImageUse], files: Mapping[str, ImageFile]) -> Iterator[Finding]:
    """Yield each image's fault. A thumbnail beside one that may be large enough has none."""
    small = {use for use in uses if use.url in files and _is_small(use, files[use.url])}
    has_larger = {use[1:] for use in uses if use not in small}
    reported = set()
    for use in uses:
        if use.url in reported or not (file := files.get(use.url)):
            continue
        if file.format is None:
            rule, value = GONE if file.status >= 400 else FORMAT, use.url
        elif use in small and use[1:] not in has_larger:
            rule, value = SMALL, f"{use.url} ({file.width} by {file.height})"
        else:
            continue
        reported.add(use.url)
        path = f"{use.type or '(untyped)'}.{use.property}"
        yield rule.finding(use.type or None, path, use.property, value)


def _is_small(use: ImageUse, file: ImageFile) -> bool:
    types = tuple(use.type.split("+"))
    if not (file.width and use.top_level):
        return False
    if use.property == "logo":
        return is_any(types, ("Organization",)) and min(file.width, file.height) < LOGO_SIDE
    pictured = use.property == "image" and is_any(types, _PICTURED)
    return pictured and file.width * file.height < FEWEST_PIXELS


CHECK = SiteCheck(_run, [GONE, FORMAT, SMALL], lambda site: site.images is not None)
