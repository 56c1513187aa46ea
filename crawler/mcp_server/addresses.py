"""Checking an agent's URLs. Only a project's configuration can allow a private address."""

from contextlib import suppress

from crawler import limits
from crawler.config.model import Config
from crawler.config.project import Project, load_project
from crawler.discovery.urls import fetchable
from crawler.errors import BadInput
from crawler.formats.folder import find_workspace, project_slugs
from crawler.formats.typed_urls import complete, has_credentials, tidy
from crawler.ladder.politeness.addresses import AddressRule, origin_of
from crawler.masking import MASK


def web_url(text: str, project: Project | None) -> str:
    """Return an http or https URL. A path is read as one on the project's site, never a file's."""
    if len(text) > limits.URL_CHARACTERS:
        raise BadInput(f"A URL may have at most {limits.URL_CHARACTERS:,} characters.")
    if has_credentials(text.strip()):
        raise BadInput("A URL may not hold a user name or password.")
    if f"={MASK}" in text or f"?{MASK}" in text:
        raise BadInput(f"{MASK} stands for a secret, so that is not the page's URL. Ask the user.")
    whole = complete(text.strip(), project.config.domain if project else None, "https")
    if url := whole and fetchable(whole):
        return url
    raise BadInput(
        f"{text!r} is not an http or https URL. Give one, or a project and a path on its site. "
        "No tool reads a file."
    )


def named_urls(config: Config) -> list[str]:
    """Return the origins of the URLs that the configuration names."""
    written = (
        config.domain,
        *config.urls,
        *config.site.start_urls,
        *config.site.sitemaps,
        *(sweep.search_url for sweep in config.sweeps.values()),
        *(feed.portal for feed in config.feeds.values()),
    )
    urls = (complete(tidy(text), config.domain, "https") or "" for text in written)
    return [*dict.fromkeys(str(origin) for origin in map(origin_of, urls) if origin)]


def names_host(project: Project, url: str) -> bool:
    """Return True if the project's configuration names the URL's host."""
    rule = AddressRule()
    for origin in filter(None, map(origin_of, named_urls(project.config))):
        rule.name(origin)
    wanted = origin_of(url)
    return wanted is not None and rule.is_named(wanted)


def readable_projects() -> list[Project]:
    projects = []
    for slug in project_slugs(find_workspace()):
        with suppress(BadInput):  # list_projects reports it
            projects.append(load_project(slug))
    return projects


def owner(url: str, projects: list[Project]) -> Project | None:
    """Return the project that names the URL's host, preferring the one whose domain it is."""
    naming = [project for project in projects if names_host(project, url)]
    at_home = (each for each in naming if origin_of(each.config.domain) == origin_of(url))
    return next(at_home, naming[0] if naming else None)
