"""What the site checks know besides pages: the site's robots.txt, its sitemaps and its images."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple
from zlib import crc32

from crawler import limits
from crawler.checks.auditor import Auditor
from crawler.checks.image_files import ImageFile
from crawler.checks.site import Changes, Site, SiteFinding
from crawler.checks.site.robots import GOOGLEBOT
from crawler.checks.sitemap_hreflang import ByPage, by_page, changed_hreflang, pack_file, to_compare
from crawler.discovery.rehosting import to_staging
from crawler.discovery.sitemaps import parse_sitemap
from crawler.discovery.urls import normalise, without_password
from crawler.errors import Fault
from crawler.ladder.politeness.addresses import Origin, origin_of
from crawler.ladder.politeness.robots import Robots, rules_for
from crawler.run.auditing.feed_findings import feeds_read
from crawler.run.run import Run
from crawler.store.contexts import PageContext, SitemapContext
from crawler.store.database import url_key
from crawler.store.key_value import StoredMapping
from crawler.store.state import Store
from crawler.store.tasks import Kind, Task

_USER_INFO = re.compile(r"(?<=//)[^\s/@]*@")
_READ_BY = "site/files_read_by"  # the number of the crawl that last read the rest
_ROBOTS = "site/robots"  # by origin: the text of its robots.txt
_DOUBTFUL = "site/doubtful_entries"  # by a sitemap's URL: where the request for it ended
# Google takes `Allow: /d/index.html` to allow `/d/` too.
_ALLOWED_INDEX = re.compile(r"(?im)^[ \t]*allow[ \t:]+(/(?:[^\s#]*/)?)index\.htm[^/\s#]*(?![^\s#])")
_HREFLANG = "site/hreflang_read"  # the sitemaps' `source`, those `gone`, and a `digest`
_SITEMAPS = "site/sitemaps_read"  # their `source`, those that were `down`, and their URLs' `digest`
_MOST_RULES_TRIED = 20  # since each takes a parse of the whole file

Closed = Callable[[str, tuple[str, ...]], bool]


class CheckedImage(NamedTuple):
    checked_at: str
    file: ImageFile


class Sitemaps(NamedTuple):
    """What a crawl has read of the site's sitemaps."""

    urls: list[str]
    source: str | None = None  # a digest of the settings that name them; None if `urls` is not all
    down: Sequence[str] = ()  # those that may well be readable next time
    admits: Callable[[str], bool] = lambda url: True  # whether the crawl would have kept an entry


def checked_images(run: Run) -> StoredMapping[CheckedImage]:
    """Return the latest answer for each image, by its URL."""
    return run.store.key_value.mapping("images", CheckedImage)


def is_listed(task: Task) -> bool:
    return isinstance(task.context, PageContext) and task.context.listed


def is_doubtful_entry(task: Task) -> bool:
    """Return True if a sitemap lists the URL, and it failed, redirected or is noindex."""
    outcome = task.outcome
    served = outcome and outcome.ok and outcome.final_url in (None, task.url)
    context = task.context
    return isinstance(context, PageContext) and context.listed and (not served or context.noindex)


def remember_doubtful_entries(run: Run, tasks: Iterable[Task], number: int) -> None:
    """Store where those sitemap entries ended, for the crawl of that number."""
    ended = {
        task.url: task.outcome.final_url or task.url
        for task in tasks
        if task.outcome and is_doubtful_entry(task)
    }
    with run.store.database.transaction():
        if _note_read(run, number):
            run.store.key_value.mapping(_DOUBTFUL, str).replace(ended)


def remember_robots(run: Run, tasks: Iterable[Task], number: int) -> Callable[[str], bool] | None:
    """Store each robots.txt that the crawl of that number read, and return `newly_closed`.

    One that is down stays as it was.
    """
    robots, stored = {}, run.store.key_value.mapping(_ROBOTS, str)
    for task in tasks:
        outcome = task.outcome
        if task.kind is Kind.ROBOTS and outcome and (outcome.ok or outcome.gone):
            with suppress(Fault):  # it was pruned from the inbox
                capture = run.capture(task)
                text = capture.document.text[: limits.ROBOTS_BYTES] if capture else ""
                # Where it has moved to another origin, such as www, the pages have too.
                for url in {task.url, outcome.final_url or task.url}:
                    if url.endswith("/robots.txt"):
                        # A sitemap's address may hold a password.
                        robots[str(origin_of(url))] = _USER_INFO.sub("", text)
    with run.store.database.transaction():
        if not _note_read(run, number):
            return None
        before = stored.get_many(robots)
        stored.update(robots)
    return newly_closed(before, robots)


def remember_sitemaps(run: Run, read: Sitemaps, number: int) -> frozenset[str]:
    """Store what they list. If that has changed and can be compared, return what they had listed.

    The entries of a sitemap that is down are kept for one crawl.
    """
    if not _note_read(run, number):
        return frozenset()
    key_value, digest = run.store.key_value, url_key(*sorted(read.urls)).hex()
    last, stored = key_value.get(_SITEMAPS) or {}, run.site.listed
    now = {"source": read.source, "down": [*read.down], "digest": digest}
    if last == now | {"kept": False}:
        return frozenset()
    before = dict(stored.items()) if read.source and read.source == last.get("source") else {}
    waits = not {*read.down} <= {*last.get("down", ())}
    listed = {normalise(url): without_password(url) for url in read.urls}
    kept = {key: url for key, url in before.items() if key not in listed}
    kept = {key: url for key, url in kept.items() if waits or not read.admits(url)}
    stored.replace(listed | kept)
    key_value.set(_SITEMAPS, now | {"kept": bool(kept)})
    return frozenset(before)


def remember_hreflang(
    run: Run, read: Sitemaps, tasks: Iterable[Task], number: int
) -> ByPage | None:
    """Store the sitemaps' hreflang, and return what it was where it has changed.

    While a sitemap that had some fails, keep what is stored and return None. One that answers 404
    to two crawls in a row has not failed, but is gone.
    """
    if not _note_read(run, number):
        return None
    key_value, listed = run.store.key_value, set(map(normalise, read.urls))
    last, stored = key_value.get(_HREFLANG) or {}, dict(run.site.hreflang_files.items())
    sitemaps = {task.url: task for task in tasks if task.kind is Kind.SITEMAP}
    gone = [url for url, task in sitemaps.items() if task.outcome and task.outcome.gone]
    files = dict.fromkeys(read.down, b"")

    def wanted(url: str) -> bool:
        """Return False for what the run only counted, which may be millions of URLs."""
        return normalise(url) in listed or not read.admits(url)

    for url in sitemaps.keys() - set(gone).intersection(last.get("gone", ())):
        if (file := _hreflang_in(run, sitemaps[url], wanted)) is not None:
            files[url] = file
    comparable = last and last["source"] == read.source
    before = to_compare(stored, files, sitemaps) if comparable else files
    if before is None:
        key_value.set(_HREFLANG, last | {"gone": gone})
        return None
    run.site.hreflang_files.replace(files)
    digest = url_key(sorted((url, crc32(file)) for url, file in files.items())).hex()
    key_value.set(_HREFLANG, {"source": read.source, "gone": gone, "digest": digest})
    if before == files:
        return {}
    return changed_hreflang(by_page(before.values()), by_page(files.values()), listed)


def _hreflang_in(run: Run, sitemap: Task, wanted: Callable[[str], bool]) -> bytes | None:
    """Return a sitemap's packed entries, which are empty if it failed, or None if it has none."""
    context, config = sitemap.context_as(SitemapContext), run.project.config
    rehosting = to_staging(config.domain, config.staging_of)
    with suppress(Fault):  # it was pruned from the inbox
        if context.hreflang and not context.trouble and (page := run.capture(sitemap)):
            entries = parse_sitemap(page.document.body, page.document.url).hreflang
            own = (rehosting(f"{url} {links}") for url, links in entries if wanted(rehosting(url)))
            return pack_file(own)
    return b"" if context.hreflang or context.trouble else None


def _note_read(run: Run, number: int) -> bool:
    """Note that this crawl has read the files, or return False if a later one has."""
    if is_latest := number >= (run.store.key_value.get(_READ_BY) or 0):
        run.store.key_value.set(_READ_BY, number)
    return is_latest


def site_besides_pages(
    run: Run, auditor: Auditor, feed: list[SiteFinding] | None, changes: Changes
) -> Site:
    """Return what the site checks need, apart from the pages."""
    mapping, config = run.store.key_value.mapping, run.project.config
    listed, robots = sorted(mapping(_DOUBTFUL, str).items()), sorted(mapping(_ROBOTS, str).items())
    images = None
    if config.audit.check_images:
        images = {url: image.file for url, image in sorted(checked_images(run).items())}
    most_clicked = run.site.most_clicked(config.domain).keys()
    return Site(
        auditor.options,
        feed_findings=feed,
        feeds=[name for name, _ in feeds_read(run).items()],
        staging=bool(config.staging_of),
        listed=dict(listed),
        closed=closed_by(dict(robots)),
        images=images,
        sitemap_urls=lambda: (url for url, _ in run.site.listed.items()),
        sitemap_hreflang=lambda: by_page(file for _, file in run.site.hreflang_files.items()),
        home=normalise(config.domain),
        most_clicked=most_clicked,
        changes=changes,
        inputs=(
            auditor.fingerprint,
            sorted(map(repr, feed or ())),
            config.staging_of,
            listed,
            robots,
            images,
            run.store.key_value.get(_SITEMAPS),
            run.store.key_value.get(_HREFLANG),
            sorted(most_clicked),
        ),
    )


def newly_closed(before: dict[str, str], now: dict[str, str]) -> Callable[[str], bool] | None:
    """Return a test of whether a URL has been closed to Google, or None if none can have been."""
    edited = {origin: text for origin, text in now.items() if before.get(origin, text) != text}
    if not (is_closed := closed_by(edited)):
        return None
    was_closed = closed_by(before)
    return lambda url: is_closed(url, GOOGLEBOT) and not (was_closed and was_closed(url, GOOGLEBOT))


def stored_robots(store: Store, url: str) -> str:
    """Return the robots.txt that a crawl last read for this URL's origin."""
    origin = str(origin_of(url))
    return store.key_value.mapping(_ROBOTS, str).get_many([origin]).get(origin, "")


def closing_rules(robots: str, url: str) -> tuple[str, ...]:
    """Return the first Disallow lines that each close the URL to Google, as they are written."""

    def closes(lines: Iterable[str]) -> bool:
        return rules_for("\n".join(lines), *GOOGLEBOT).refusal(url) is not None

    lines = robots.splitlines()
    rules = {n for n, line in enumerate(lines) if line.strip().lower().startswith("disallow")}
    fitting = (n for n in sorted(rules) if closes(["User-agent: *", lines[n]]))
    # The others are blanked and not removed, so that no two groups become one.
    return tuple(
        lines[n].strip()[:300]
        for n in islice(fitting, _MOST_RULES_TRIED)
        if closes("Disallow:" if m in rules and m != n else line for m, line in enumerate(lines))
    )


def closed_by(robots: dict[str, str]) -> Closed | None:
    """Return a test of whether robots.txt disallows a URL, or None if every file is empty."""

    @cache
    def rules(origin: Origin | None, agents: tuple[str, ...]) -> Robots:
        text = _ALLOWED_INDEX.sub(r"\g<0>\nAllow: \1$", robots.get(str(origin), ""))
        return rules_for(text, *agents)

    def closed(url: str, agents: tuple[str, ...]) -> bool:
        return rules(origin_of(url), agents).refusal(url) is not None

    return closed if any(robots.values()) else None
