import argparse
import os
from typing import Any

from crawler.cli.command import PlainCommand
from crawler.errors import BadInput, Exit
from crawler.wording import shown


class Command(PlainCommand):
    """Create a project.

    Example:
      tiercrawl init shop --domain https://shop.example --contact ops@shop.example
    """

    usage = "NAME --domain URL --contact EMAIL"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        from crawler.config.project import CONTACT_VARIABLE

        parser.add_argument("project", help="lower-case letters, digits and hyphens")
        parser.add_argument("--domain", required=True, metavar="URL", help="the site's address")
        parser.add_argument(
            "--contact",
            metavar="EMAIL",
            default=os.environ.get(CONTACT_VARIABLE),
            required=CONTACT_VARIABLE not in os.environ,
            help="sent with every request, so that the site's owner can reach you",
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import write_config
        from crawler.formats.folder import Folder

        folder = Folder.named(opts.project)
        if folder.config.exists():
            raise BadInput(
                f"The project {folder.slug!r} exists. To change it, edit {folder.config}."
            )
        domain = opts.domain if "://" in opts.domain else f"https://{opts.domain}"
        config: dict[str, Any] = {
            "project_id": folder.slug,
            "domain": domain,
            "contact_email": opts.contact,
        }
        write_config(folder, config, {("domain",): "--domain", ("contact_email",): "--contact"})
        print(
            f"Created {shown(folder.config)}. Next, audit the site, or a few of its pages:\n"
            f"  tiercrawl crawl site {folder.slug}\n"
            f"  tiercrawl crawl scrapling {folder.slug} -a urls={domain}"
        )
        return Exit.OK
