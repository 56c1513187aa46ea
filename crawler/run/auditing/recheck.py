"""Rechecking one issue or incident: which URLs to fetch, and whether it is gone."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from crawler.checks.model import Finding
from crawler.checks.ruleset import check_of, page_check_of, site_checks
from crawler.checks.site.links import BROKEN, CHAIN, LOOP
from crawler.config.project import Project
from crawler.discovery.scope import host_of
from crawler.discovery.urls import normalise
from crawler.errors import BadInput
from crawler.monitor.evidence import NO_PAGE
from crawler.monitor.model import fault_of
from crawler.monitor.result import AuditResult, Coverage, PageView, latest_result
from crawler.monitor.storage import SiteState
from crawler.monitor.storage import findings as rows
from crawler.reports.faults import Fault, faults
from crawler.reports.issues import issue_id
from crawler.reports.overview import COVERAGE_LABELS
from crawler.reports.topics import Topics, topic_of
from crawler.run.project_state import has_state, open_store
from crawler.wording import counted, printable

_SHOWN = 5
_STILL, _GONE, _UNSEEN = "still there", "gone", "it could not be fetched"
_OTHER_SETTINGS = "it cannot be judged without the arguments of the crawl that found it"
_OUT_OF_SIGHT = {*NO_PAGE, "markup_lost", "invalid_json", "unreadable_markup"}
_NAMING_A_PAGE = {BROKEN.id, CHAIN.id, LOOP.id}  # their value begins with its URL


@contextmanager
def open_topics(project: Project) -> Iterator[tuple[SiteState, Topics]]:
    """Yield the project's state, with its issues and incidents. Raises BadInput if it has none."""
    if has_state(project):
        with open_store(project) as store:
            if result := latest_result(state := SiteState(store), project.config):
                yield state, Topics(project.slug, result)
                return
    raise BadInput(f"{project.slug} has no audit yet. Run: tiercrawl crawl site {project.slug}")


def urls_to_recheck(project: Project, given: str) -> list[str]:
    """Return its pages, and the site's pages that its findings name, where it may be mended too."""
    with open_topics(project) as (_, topics):
        topic = topics.find(given)
        if topic.spider != "scrapling":
            raise BadInput(
                f"The {topic.kind} {topic.id} rests on more than its pages. To recheck it, run: "
                f"{topic.command(project.slug)}"
            )
        urls, finding = dict.fromkeys(topic.urls), topic.finding
        if finding.rule in _NAMING_A_PAGE or finding.code == "bad_canonical":
            for page in filter(None, (topics.result.page(normalise(url)) for url in topic.urls)):
                values = (f.value for f in _findings(page) if fault_of(f) in topic.faults)
                named = (value.split()[0].rstrip(",") for value in values if value)
                urls |= dict.fromkeys(url for url in named if host_of(url) == host_of(page.url))
        return list(urls)


class Verdict(NamedTuple):
    is_gone: bool
    lines: list[str]


class Recheck:
    """Make it before the run is published, and ask for its `verdict` afterwards."""

    def __init__(self, topics: Topics, given: str) -> None:
        self._topic = topic = topics.find(given)
        self._before = topics.result.number
        # What else writes the same fault is another issue, but a new one is this under a new name.
        alike = (each for each in map(topic_of, topics.issues) if each.faults & topic.faults)
        self._others = {each.id for each in alike if topic.kind == "issue"} - {topic.id}

    def verdict(self, state: SiteState, result: AuditResult) -> Verdict:
        """Return whether it is gone. A page that was not read proves nothing."""
        topic = self._topic
        regressed = {url for i in result.incidents() if i.id == topic.id for url in i.urls}
        unjudged = {
            page.observation.served
            for page, closed in state.with_pages(rows.ruled_out_since(self._before))
            if page and topic.faults & {fault_of(row.finding) for row in closed}
        }
        states = {url: self._state(result.page(normalise(url))) for url in topic.urls}
        states |= {url: _OTHER_SETTINGS for url in unjudged if states.get(url) == _GONE}
        states |= {url: _STILL for url in regressed if states.get(url, _UNSEEN) != _UNSEEN}
        counts, pages = Counter(states.values()), counted(len(states), "page")
        name, unknown = f"The {topic.kind} {topic.id}", len(states) - counts[_STILL] - counts[_GONE]
        if counts[_STILL]:
            headline = f"{name} is STILL THERE, on {counts[_STILL]:,} of {pages}"
        elif unknown:
            headline = f"{name} is NOT SHOWN TO BE GONE, since {unknown:,} of {pages} told nothing"
        else:
            headline = f"{name} is GONE, on {pages}"
        left = [f"  {url[:200]}: {state}" for url, state in states.items() if state != _GONE]
        more = [f"  … and {len(left) - _SHOWN:,} more"] if len(left) > _SHOWN else []
        if counts[_STILL] and check_of(topic.finding.rule) in site_checks():
            more.append("  If it was mended elsewhere on the site, `crawl site` will show that.")
        lines = [f"{headline}: {topic.title[:200]}.", *left[:_SHOWN], *more]
        return Verdict(not left, [*map(printable, lines)])

    def _state(self, page: PageView | None) -> str:
        topic = self._topic
        if page is None or page.coverage in (Coverage.NOT_RECHECKED, Coverage.NOT_SEEN):
            return _UNSEEN
        if any(map(self._is_it, faults(_findings(page)))):
            return _STILL
        if topic.faults & {*map(fault_of, page.fixed)}:
            return _GONE
        if hiding := [f for f in page.regressions if f.code in _OUT_OF_SIGHT]:
            return f"it cannot be judged. {min(f.message for f in hiding)}"
        if page.coverage is not Coverage.CHECKED or not page.audit:
            return f"it cannot be judged. {COVERAGE_LABELS[page.coverage]}"
        check = page_check_of(topic.finding)
        ran = check is None or check in site_checks() or check in dict(page.audit.checks)
        return _GONE if ran else _OTHER_SETTINGS

    def _is_it(self, fault: Fault) -> bool:
        name = issue_id(fault.finding)
        shared = not self._topic.faults.isdisjoint(map(fault_of, fault.findings))
        return name == self._topic.id or (shared and name not in self._others)


def _findings(page: PageView) -> tuple[Finding, ...]:
    return page.audit.findings if page.audit else ()
