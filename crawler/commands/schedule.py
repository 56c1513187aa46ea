import argparse
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from crawler.cli.command import PlainCommand
from crawler.errors import BadInput, Exit
from crawler.masking import masked

if TYPE_CHECKING:
    from crawler.config.schedules import Call


class Command(PlainCommand):
    """Run the configuration's schedules, until stopped.

    A schedule that has never run is due at once, and so is one that missed its time.

    Examples:
      tiercrawl schedule
      tiercrawl schedule shop --list
      tiercrawl schedule shop city --once
      tiercrawl schedule --scrapyd http://one:6800 --scrapyd http://two:6800
    """

    usage = "[PROJECT ...] [--once | --list] [--scrapyd URL]... [--max-jobs N]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("projects", nargs="*", metavar="PROJECT", help="default: all")
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument("--once", action="store_true", help="run what is due, then end")
        mode.add_argument("--list", action="store_true", help="show the next times; run nothing")
        parser.add_argument(
            "--scrapyd",
            action="append",
            default=[],
            metavar="URL",
            help="submit crawls to the least busy of these nodes (may be repeated)",
        )
        parser.add_argument(
            "--max-jobs", type=int, default=8, metavar="N", help="local jobs at once (default: 8)"
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.clock import now
        from crawler.operations.scheduler import Scheduler
        from crawler.operations.timetable import Timetable, describe
        from crawler.services.scrapyd import Node

        if opts.max_jobs < 1:
            raise BadInput(f"--max-jobs must be at least 1, not {opts.max_jobs}.")
        nodes = [Node.from_environment(url, os.environ) for url in opts.scrapyd]
        timetable = Timetable(opts.projects, self._validate)
        timetable.refresh()
        if not timetable.jobs:
            if timetable.failure:
                return timetable.failure
            print('There are no schedules. Add "schedules" to a project; see docs/production.md.')
            if opts.once:
                return Exit.OK
        if opts.list:
            for job in timetable.jobs:
                print(masked("\n".join(describe(job, now()))))
            return timetable.failure
        scheduler = Scheduler(timetable, nodes, opts.max_jobs)
        return scheduler.once() if opts.once else scheduler.forever()

    def _validate(self, slug: str, call: "Call") -> Sequence[str]:
        """Check a scheduled call with its command's own parser, and return the sources it locks."""
        from importlib import import_module

        from crawler.config.project import load_project
        from crawler.spiders.registry import SPIDERS

        command = import_module(f"crawler.commands.{call.command}").Command()
        command.settings = self.settings
        parser = _RaisingParser(call.command, add_help=False, conflict_handler="resolve")
        command.add_options(parser)
        opts = parser.parse_args(call.words(slug)[1:])
        if any("=" not in pair for pair in getattr(opts, "spargs", ())):
            raise BadInput("-a must be followed by NAME=VALUE.")

        name = call.spider
        if call.command == "audit":
            name = "sf" if opts.sf is not None or opts.sf_live else "audit"
        if name is None:
            return [f"_{call.command}"]
        project = load_project(slug, call.arguments, SPIDERS[name].scope)
        if project.options.join:
            raise BadInput("join adds a worker to a running source, which a schedule never does.")
        return SPIDERS[name].source_names(project)


class _RaisingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}. See tiercrawl {self.prog} --help.")
