"""What the commands share that take one page, by its URL or as a file."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from crawler.cli.command import CrawlingCommand
from crawler.errors import BadInput, Halt
from crawler.ladder.tiers import Tier

if TYPE_CHECKING:
    from crawler.config.project import Project
    from crawler.operations.given_page import GivenPage


class PageCommand(CrawlingCommand):
    usage = "URL|FILE [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("target", metavar="URL|FILE", help="the page")
        add("--json", action="store_true", help="print JSON")
        add("--max-tier", choices=[tier.value for tier in Tier], help="the highest tier to use")
        add("--min-tier", choices=[tier.value for tier in Tier], help="the first tier to use")
        add("--render-wait", metavar="SECONDS", help="how long a browser leaves scripts running")
        add("--user-agent", metavar="NAME", help="googlebot-mobile, googlebot-desktop or a string")
        add("--contact", metavar="EMAIL", help="default: $TIERCRAWL_CONTACT_EMAIL")

    def read_page(self, opts: argparse.Namespace, project: "Project | None" = None) -> "GivenPage":
        from crawler.operations import given_page

        if url := given_page.url_named(opts.target):
            return self._fetch(url, opts, project)
        if opts.min_tier not in (None, Tier.GET) or opts.render_wait:
            raise BadInput("A file is read as it was saved. To render a page, give its URL.")
        return given_page.read_file(Path(opts.target))

    def _fetch(self, url: str, opts: argparse.Namespace, project: "Project | None") -> "GivenPage":
        from crawler.config.model import Config
        from crawler.operations.given_page import SinglePage
        from crawler.run.auth import basic_auth_for
        from crawler.run.scrapy_settings import apply_project

        assert self.settings is not None
        if project:
            apply_project(self.settings, project, [project.config.domain, url])
        else:
            password = basic_auth_for(Config("inspect", url, ""), os.environ)
            self.settings.set("TIERCRAWL_BASIC_AUTH", password, priority="project")
        for name, given in (
            ("TIERCRAWL_CONTACT_EMAIL", opts.contact or os.environ.get("TIERCRAWL_CONTACT_EMAIL")),
            ("TIERCRAWL_PROXY", os.environ.get("TIERCRAWL_PROXY")),
            ("TIERCRAWL_MAX_TIER", opts.max_tier),
            ("TIERCRAWL_MIN_TIER", opts.min_tier),
            ("TIERCRAWL_RENDER_WAIT", opts.render_wait),
            ("TIERCRAWL_USER_AGENT", opts.user_agent),
        ):
            if given:
                self.settings.set(name, given, priority="spider")
        outcomes: list[GivenPage | Halt] = []
        self.crawl(SinglePage, {"url": url, "outcomes": outcomes})
        if not outcomes:
            raise KeyboardInterrupt
        if isinstance(outcomes[0], Halt):
            raise outcomes[0]
        return outcomes[0]
