import argparse
import logging

from crawler.cli.command import PlainCommand
from crawler.errors import Exit
from crawler.wording import printable


class Command(PlainCommand):
    """Check the workspace, configuration, contact address, database and browser.

    It contacts no site. It exits with 1 on a fault, and with 0 if there are only warnings.

    Examples:
      tiercrawl doctor
      tiercrawl doctor shop
      tiercrawl doctor --install-browser
    """

    usage = "[PROJECT] [--install-browser]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project", nargs="?")
        parser.add_argument(
            "--install-browser",
            action="store_true",
            help="install Chromium unless there is a browser, and check nothing else",
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.ladder.browsers import install
        from crawler.operations.doctor import Health, examine

        if opts.install_browser:
            return Exit(install.main())
        assert self.settings is not None
        logging.getLogger("crawler.config.project").disabled = True  # its warnings are checks
        faulty = False
        for subject, health, message in examine(opts.project, self.settings):
            faulty |= health is Health.FAULT
            line = f"{health:8}{subject}. {message}".replace("\n", "\n" + " " * 8)
            print(printable(line), flush=True)
        return Exit.FAULT if faulty else Exit.OK
