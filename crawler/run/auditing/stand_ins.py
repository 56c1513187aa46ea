"""Pages that one holding or block page has replaced, though too few to halt the run."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from crawler.checks.observation import AUDITED, READ, Observation, PageStatus
from crawler.checks.page.soft_404 import soft_404_of
from crawler.checks.site.same_values import own_values
from crawler.discovery.patterns import is_listing
from crawler.discovery.urls import normalise
from crawler.run.auditing.observing import observation_of
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.tasks import Kind

_SEVERAL = 3  # pages; fewer that become alike are duplicates
_UNKNOWN = dict.fromkeys(("canonical", "indexable", "blocks", "packed_audit"))


def without_stand_ins(run: Run, observations: Iterable[Observation]) -> Iterator[Observation]:
    """Yield the observations, with a holding page's markup and tags credited to no page.

    A replaced page's note is the holding page's title.
    """
    replaced: dict[str, str | None] = {}
    for title, urls in _alike(run):
        known = [page.observation for page in run.site.observations.lookup(urls).values()]
        # The last pages of lists all look alike once they are empty.
        pages = sum(was.status in AUDITED and not is_listing(was.url) for was in known)
        lasts = any(was.status is PageStatus.REPLACED and was.note == title for was in known)
        if pages >= _SEVERAL or lasts:
            replaced |= dict.fromkeys(urls, title)
    for seen in observations:
        if seen.url in replaced:
            yield seen.but(status=PageStatus.REPLACED, note=replaced[seen.url], **_UNKNOWN)
        else:
            yield seen


def _alike(run: Run) -> Iterator[tuple[str | None, set[str]]]:
    """Yield the title and pages of each group that the guard flagged and nothing tells apart.

    A redirect and a soft 404 stay what they are, and so does a page that the others name as their
    canonical.
    """
    groups = defaultdict[tuple[str | None, Hashable], set[str]](set)
    canonicals = set()
    for url, context in run.frontier.urls(Kind.PAGE, PageContext):
        if context.stood_in is None or context.marks is None:
            continue
        seen = observation_of(run, normalise(url))
        if seen and seen.status in READ and not soft_404_of(seen.shared_audit):
            # A signature leaves out numbers, which may be all that tells two names apart.
            values, signature = own_values(seen), context.marks.split()[context.stood_in]
            groups[values.get("title"), (signature, *values.items())].add(seen.url)
            canonicals.add(seen.note)
    yield from ((title, urls - canonicals) for (title, _), urls in groups.items())
