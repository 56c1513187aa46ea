"""Taking in a period's traffic, from Search Console's export or from its API."""

from crawler.checks.traffic import Traffic, TrafficTotals
from crawler.config.project import Project
from crawler.discovery.scope import host_of
from crawler.errors import BadInput
from crawler.monitor.storage import SiteState
from crawler.run.start import open_store
from crawler.spiders.site.walk import start_urls
from crawler.wording import counted


def store_traffic(project: Project, traffic: Traffic) -> TrafficTotals:
    """Replace the project's traffic. Raise BadInput, and keep it, if no row is about its site."""
    config = project.config
    ours = set(map(host_of, [config.domain, *start_urls(config)]))
    if ours.isdisjoint(map(host_of, traffic.rows)):
        example = next((f" The first is {url[:200]}." for url in traffic.rows), "")
        raise BadInput(
            f"Search Console gave no page of {config.domain}, so the stored traffic was kept."
            f"{example} Use that site's property."
        )
    with open_store(project) as store, store.database.lock("_publish"):
        state = SiteState(store)
        with store.database.transaction():
            state.traffic.replace(traffic)
            state.join_traffic()
        totals = state.traffic.totals()
    assert totals is not None
    return totals


def traffic_summary(totals: TrafficTotals) -> str:
    """Return what was stored, and how much of it joined no page."""
    period = totals.period
    when = f"from {period.start} to {period.end}" if period else "in a period that is not given"
    text = (
        f"Stored {counted(totals.clicks, 'click')} and {counted(totals.impressions, 'impression')} "
        f"of {counted(totals.rows, 'URL')}, {when}."
    )
    if not totals.unjoined_rows:
        return f"{text} Every URL joined a page."
    return (
        f"{text} {counted(totals.unjoined_rows, 'URL')}, with "
        f"{counted(totals.unjoined_clicks, 'click')}, joined no page that a crawl has seen."
    )
