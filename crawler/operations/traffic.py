"""Taking in a period's traffic, from Search Console's export or from its API."""

from crawler.checks.traffic import Traffic, TrafficTotals
from crawler.clock import timestamp
from crawler.config.project import Project
from crawler.discovery.scope import host_of
from crawler.discovery.urls import normalise
from crawler.errors import BadInput
from crawler.monitor.backup import save_traffic
from crawler.monitor.storage import SiteState
from crawler.run.start import open_store
from crawler.spiders.site.walk import start_urls


def store_traffic(project: Project, traffic: Traffic) -> TrafficTotals:
    """Replace the project's traffic. Raise BadInput, and keep it, if no row is about its site."""
    config = project.config
    ours = {host_of(normalise(url)) for url in (config.domain, *start_urls(config))}
    if ours.isdisjoint(host_of(normalise(url)) for url in traffic.rows):
        example = next((f" The first is {normalise(url)[:200]}." for url in traffic.rows), "")
        raise BadInput(
            f"Search Console gave no page of {config.domain}, so the stored traffic was kept."
            f"{example} Use that site's property."
        )
    with open_store(project) as store, store.database.lock("_publish"):
        state, imported_at = SiteState(store), timestamp()
        with store.database.transaction():
            state.traffic.replace(traffic, imported_at)
            state.join_traffic()
        save_traffic(project.folder, traffic, imported_at)
        totals = state.traffic.totals()
    assert totals is not None
    return totals
