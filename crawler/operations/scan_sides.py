"""What a scan crawls: a URL or a built folder, and first the side that it is compared against.

Two builds of one site are two audits of one project, so they are judged as two nights are. A
preview on another host is a staging copy, with a project of its own.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from more_itertools import flatten

from crawler.checks.sampling import spread
from crawler.config.model import RunOptions
from crawler.config.project import CONTACT_VARIABLE, PROXY_VARIABLE, Project
from crawler.config.schema import as_config
from crawler.discovery.rehosting import Rehosting, on_origin_of, path_of
from crawler.discovery.scope import host_of
from crawler.discovery.static_site import StaticSite, paths_of
from crawler.discovery.urls import fetchable, normalise
from crawler.errors import BadInput, Exit
from crawler.formats.typed_urls import complete, has_credentials, has_scheme, tidy
from crawler.ladder.politeness.addresses import is_public, literal_address
from crawler.ladder.tiers import Reason, Tier
from crawler.monitor.comparison import Comparison
from crawler.operations.compare import compare_audits, compare_with_staging, unjudged
from crawler.reports.comparison import Report
from crawler.reports.scan import ScanReport
from crawler.reports.summary import AuditSummary
from crawler.run.project_state import scratch_folder
from crawler.store.tasks import Outcome
from crawler.wording import counted

Source = StaticSite | str  # a folder, or a URL
MOST_PAGES = 300  # of a later URL, without --all
SAMPLED = "This is a sample. To compare every page, add --all."
CLOSED_PREVIEW = (
    "The preview's robots.txt closes pages that are live. If the preview is yours, add "
    "-s ROBOTSTXT_OBEY=0, or give the GitHub Action `ignore-robots: true`."
)
READ_OVER_HTTP = (
    "The site did not answer over https, so it was read over http. Browsers mark such a site as "
    "not secure."
)
EVERY_PAGE = 10_000_000
_LOCAL = re.compile(r"(?:localhost|[\d.]+|\[.*])(?::(?!443\b)\d+)?|.*:(?!8?443\b)\d+")
# A word with no dot or port, such as `public`, is a folder that was not built.
_ADDRESS = re.compile(r"\w+://|(?:localhost|\[.*]|[^\s/\\.~][^\s/\\]*(?:\.|:\d)[^\s/\\]*)(?:/|$)")


@dataclass
class Side:
    """One crawl of a scan."""

    source: Source
    home: str  # the URL that it is read at, with any base path
    project: Project
    whole: bool  # it reads every page, however many requests that takes
    settings: dict[str, Any] = field(default_factory=dict)  # Scrapy's
    pages: list[Sequence[str]] = field(default_factory=list)  # to read though unlinked, by URLs
    first: Sequence[str] = ()  # to read before any other
    earlier: "Side | None" = None  # that it is compared with
    named: str | None = None  # the URL that its build names, if `home` only stands in for it
    may_lack_https: bool = False  # since its address was typed with no scheme
    notice: str = ""
    report: Path | None = None  # None writes no report
    # Once it is crawled: the pages that it tried, by URL, and their paths if they are a sample.
    tried: Mapping[str, Outcome] = field(default_factory=dict)
    sample: set[str] | None = None
    lacks_https: bool = False
    exit_code: Exit = Exit.OK
    results: ScanReport | None = None  # None if the run was halted

    @property
    def summary(self) -> AuditSummary | None:
        return self.results.summary if self.results else None

    @property
    def read(self) -> list[str]:
        return [url for url, outcome in self.tried.items() if outcome.ok]

    @property
    def name(self) -> str:
        return self.source if isinstance(self.source, str) else str(self.source.folder)

    @property
    def address(self) -> str:
        return self.named or self.home

    @cached_property
    def renamed(self) -> Rehosting:
        """Return the mapping from the URLs that it is crawled at to its public ones."""
        return Rehosting(self.named, self.home) if self.named else Rehosting(self.home)

    @property
    def advice(self) -> str:
        """Return what the user may have to change for this side to be read."""
        has_base_path = self.project.config.site.traverse
        if has_base_path and isinstance(self.source, str) and not (self.earlier or self.read):
            return f"It was read at {self.home}, so check the build's base path."
        live = map(path_of, self.earlier.read if self.earlier else ())
        closed = {path_of(url) for url, outcome in self.tried.items() if outcome.disallowed}
        return CLOSED_PREVIEW if self.project.config.staging_of and closed & {*live} else ""

    def over_http(self) -> "Side":
        """Return the same side at its http address."""
        url, level = self.home.replace("https", "http", 1), self.project.config.audit.fail_on
        (side,) = sides_of(url, None, whole=self.whole, level=level)
        side.report, side.notice = self.report, READ_OVER_HTTP
        return side

    def compare(self, earlier: "Side") -> Report:
        """Compare the pages that both sides tried, and report them under their public URLs."""
        samples = [side.sample for side in (earlier, self) if side.sample is not None]
        paths = set.intersection(*samples) if samples else None
        if (project := self.project).config.staging_of:
            report = compare_with_staging(earlier.project, project, None, None, paths)
        else:
            report = compare_audits(project, None, None, paths)
        found, renamed = report.comparison, self.renamed
        compared, audited = len(found.paired), found.audited_before
        unfinished = None
        if not audited:
            unfinished = f"No page of {earlier.name} was audited, so nothing was compared."
        elif compared * 2 < audited:
            unfinished = (
                f"Only {compared:,} of the {counted(audited, 'page')} of {earlier.name} could be "
                f"compared with {self.name}."
            )
        elif (missed := found.missed - self._needing_scripts(earlier, found)) > 0:
            unfinished = unjudged(missed, self.name)
        lines = [
            line._replace(
                pages={renamed(u): v and renamed(v) for u, v in line.pages.items()},
                spellings={renamed(url): renamed(line.spellings[url]) for url in line.pages},
            )
            for line in found.lines
        ]
        paired = {renamed(url): template for url, template in found.paired.items()}
        return Report(
            report.earlier._replace(project=earlier.name),
            report.later._replace(project=self.name),
            found._replace(lines=lines, paired=paired),
            list(filter(None, [SAMPLED if samples else "", self.advice])),
            unfinished,
        )

    def _needing_scripts(self, earlier: "Side", found: Comparison) -> int:
        """Count a folder's pages that went unseen only because, as when live, they need scripts."""
        if isinstance(self.source, str):
            return 0
        live = (outcome for outcome in earlier.tried.values() if outcome.tier is not Tier.GET)
        rendered = {normalise(each.final_url) for each in live if each.ok and each.final_url}
        unseen = (line.pages.items() for line in found.lines if line.change.code == "not_seen")
        shells = {url for url, why in flatten(unseen) if why and why.endswith(Reason.JS_SHELL)}
        return len(shells & rendered)

    def _serve_like(self, live: "Side", folder: StaticSite) -> None:
        """Have the folder redirect as the live host does, to www, https or another spelling."""
        ends = {url: end.final_url or url for url, end in live.tried.items() if end.ok}
        paths = {urlsplit(url).path: urlsplit(end).path for url, end in ends.items()}
        folder.redirect_like(paths, path_of(self.home))
        if _is_same_site(self.home, end := ends.get(self.home, self.home)):
            self.settings["TIERCRAWL_FOLDER_URL"] = home = on_origin_of(end, self.home)
            self.settings["TIERCRAWL_NAMED_URLS"].append(home)

    def follow(self, earlier: "Side") -> None:
        """Have this side read the earlier one's pages, or a sample of them if they are too many."""
        self.earlier = earlier
        if isinstance(self.source, StaticSite) and isinstance(earlier.source, str):
            self._serve_like(earlier, self.source)
        urls = [on_origin_of(self.home, url) for url in earlier.read]
        if self.whole:
            self.pages += ([url] for url in urls)
        else:
            self.first = spread(urls, MOST_PAGES)
            self.whole = True  # max_pages limits it, and not the budget of requests
            self.project = _configured(self.project, site={"max_pages": MOST_PAGES})


def source_of(typed: str) -> Source:
    """Read a command-line word as a built folder or a URL."""
    path = Path(typed).expanduser()
    if typed and path.is_dir():
        if (site := StaticSite(path)).pages:
            return site
        raise BadInput(
            f"The folder {typed} holds no HTML page. Build the site, and name its output."
        )
    if typed and path.is_file():
        raise BadInput(f"{typed} is a file. Name its folder, or run: tiercrawl inspect {typed}")
    if not _ADDRESS.match(typed.strip()):
        raise BadInput(
            f"There is no folder {typed!r}. Name a built site, or a URL such as https://shop.example."
        )
    return site_url(typed)


def site_url(typed: str) -> str:
    """Complete a typed address. It gets https, unless it looks like a development server's."""
    text = tidy(typed)
    if has_credentials(text):
        raise BadInput(
            "The URL holds a password. Set TIERCRAWL_HTTP_USER and TIERCRAWL_HTTP_PASSWORD instead."
        )
    scheme = "http" if _LOCAL.fullmatch(re.split("[/?#]", text)[0]) else "https"
    if url := fetchable(complete(text, None, scheme) or ""):
        return url
    raise BadInput(f"{typed!r} is not a site's address. Give one such as https://shop.example.")


def report_name(url: str) -> str:
    return f"{re.sub(r'[^a-z0-9.]+', '-', host_of(url)).strip('-')}-scan.html"


def temporary_project(url: str, site: Mapping[str, Any]) -> Project:
    """Return a project for the URL's site, which is deleted when the process ends.

    `site` overrides keys of the configuration's block of that name.
    """
    home = urljoin(url, "/")
    config: dict[str, Any] = {
        "project_id": "scan",
        "domain": base_url(url),
        "contact_email": os.environ.get(CONTACT_VARIABLE, "").strip(),
        "approval": "report-only",
        "workers": 1,
        "audit": {"merchant_checks": True},  # they judge only the pages that offer a product
        "politeness": {"outage_wait": 20},
        "ladder": {"proxy": os.environ.get(PROXY_VARIABLE) or None},
        "site": {"start_urls": [*dict.fromkeys([home, url])], "max_pages": EVERY_PAGE, **site},
    }
    # A gate must report a mass change, so none halts it.
    options = RunOptions(full=True, accept_change=True)
    folder = scratch_folder("scan")
    return Project(folder, as_config(config), options, {}, scratch=folder)


def base_url(url: str) -> str:
    """Return the URL's scheme and host, with any port."""
    return "{}://{}".format(*urlsplit(url))


def assumes_https(typed: str, source: Source) -> bool:
    return str(source).startswith("https:") and not has_scheme(tidy(typed))


def sides_of(
    source: Source, against: Source | None, *, whole: bool, level: str | None
) -> list[Side]:
    """Return the sides in the order of their crawls, which ends with `source`."""
    home, alias = _home(source, against)
    folders = [each for each in (source, against) if isinstance(each, StaticSite)]
    base = path_of(home)
    site: dict[str, Any] = {"exclude": [path for each in folders for path in each.proxied(base)]}
    if folders and base != "/":
        # The host's robots.txt and other paths belong to another site.
        sitemaps = sorted({base + name for folder in folders for name in folder.sitemaps})
        site |= {"start_urls": [base], "sitemaps": sitemaps, "traverse": [f"^{re.escape(base)}"]}
    project = temporary_project(home, site)
    sides = [_side(against, home, project, whole)] if against else []
    if against and isinstance(source, str) and not _is_same_site(source, home):
        copy = temporary_project(on_origin_of(source, home), site)
        project = replace(copy, config=replace(copy.config, staging_of=home))
        home = on_origin_of(source, home)
        sides[0].settings.setdefault("ROBOTSTXT_OBEY", True)  # -s lifts only the preview's
    sides.append(_side(source, home, _configured(project, audit={"fail_on": level}), whole))
    if isinstance(against, str) and isinstance(source, StaticSite):
        sides[0].pages += sides[1].pages  # or a page that was always unlinked would count as new
    for side in sides if alias else ():
        side.named, side.settings["TIERCRAWL_ALIAS"] = alias, [home, alias]
        side.settings["DOWNLOADER_MIDDLEWARES"] = {"crawler.ladder.folder.AliasMiddleware": 587}
    return sides


def second_crawl(sides: list[Side], code: Exit) -> Side | None:
    """Return the side to crawl next, if any. One with no https is replaced in `sides`."""
    first = sides[0]
    if code == Exit.HALTED and first.lacks_https:
        sides[0] = first.over_http()
    elif code == Exit.OK and len(sides) > 1:
        sides[-1].follow(first)
    else:
        return None
    return sides[-1]


def _home(source: Source, against: Source | None) -> tuple[str, str | None]:
    """Return the site's URL and, if a local server stands in for it, the URL that its build names.

    Otherwise the earlier side says what the site is, and a build that names another has regressed.
    """
    named = source.address() if isinstance(source, StaticSite) else None
    if isinstance(against, StaticSite):
        return against.address() or named or against.unnamed_address(), None
    if against is None:
        return source if isinstance(source, str) else named or source.unnamed_address(), None
    if isinstance(source, str):
        if _is_same_site(source, against) and path_of(source) != path_of(against):
            raise BadInput(
                f"{source} and {against} are one site. Pages are paired by their paths, so name "
                "two hosts, or a folder."
            )
        return against, None
    if named is None:
        return source.home_of(against, source.files) or urljoin(against, "."), None
    if _is_same_site(named, against):  # the build knows whether the host has www
        return named.replace("http:", urlsplit(against).scheme + ":", 1), None
    address = literal_address(urlsplit(against).hostname or "")
    return on_origin_of(against, named), named if address and not is_public(address) else None


def _is_same_site(url: str, other: str) -> bool:
    return Rehosting(url, url).covers(other)


def _side(source: Source, home: str, project: Project, whole: bool) -> Side:
    if isinstance(source, str):
        return Side(source, home, project, whole)
    project = _configured(
        project,
        politeness={"delay": 0, "concurrency": 16, "autothrottle": False},
        ladder={"max_tier": Tier.GET, "retries": 0},
    )
    host = host_of(home)
    settings = {
        "DOWNLOAD_HANDLERS": dict.fromkeys(
            ("http", "https"), "crawler.ladder.folder.FolderHandler"
        ),
        "ROBOTSTXT_OBEY": False,
        "TIERCRAWL_FOLDER": source,
        "TIERCRAWL_FOLDER_URL": home,
        "TIERCRAWL_NAMED_URLS": [home, f"https://{host}", f"https://www.{host}"],
    }
    own = (page for page in source.pages if page != report_name(home))  # as after `scan .`
    pages = [[fetchable(home + path) or home for path in paths_of(page)] for page in own]
    return Side(source, home, project, whole=True, settings=settings, pages=[*pages])


def _configured(project: Project, **blocks: dict[str, Any]) -> Project:
    """Return the project with these keys of its configuration's blocks replaced."""
    config = project.config
    changed = {name: replace(getattr(config, name), **keys) for name, keys in blocks.items()}
    return replace(project, config=replace(config, **changed))
