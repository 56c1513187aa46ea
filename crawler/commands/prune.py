import argparse
import re

from crawler.cli.command import ProjectCommand
from crawler.errors import BadInput, Exit
from crawler.wording import counted

_DAYS = {"h": 1 / 24, "d": 1, "w": 7}
_BYTES = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "MiB": 2**20, "GiB": 2**30}
_CENTURY = 36_500


class Command(ProjectCommand):
    """Remove inbox files, reports and staging files that newer ones have superseded.

    It never removes a page's latest copy, and is safe beside a running crawl.

    Examples:
      tiercrawl prune shop --older-than 30d --dry-run
      tiercrawl prune shop --max-size 5GB
    """

    usage = "PROJECT [--older-than AGE] [--max-size SIZE] [--dry-run]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--older-than", metavar="AGE", help="such as 12h, 30d or 8w")
        parser.add_argument(
            "--max-size", metavar="SIZE", help="of the inbox and earlier reports, such as 5GB"
        )
        parser.add_argument("--dry-run", action="store_true", help="list the files and keep them")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from rich.filesize import decimal

        from crawler.run.retention import prune

        days = _amount("--older-than", opts.older_than, _DAYS)
        size = _amount("--max-size", opts.max_size, _BYTES)
        if days is None and size is None:
            raise BadInput("Say what to remove, as with --older-than 30d or --max-size 5GB.")
        project = self.project(opts)
        pruned = prune(project, days and min(days, _CENTURY), size, opts.dry_run)
        for path in (*pruned.sizes, *pruned.outputs):
            print(project.folder.relative(path))
        removed, freed = counted(len(pruned.sizes), "file"), decimal(sum(pruned.sizes.values()))
        verb = "Would remove" if opts.dry_run else "Removed"
        print(f"{verb} {removed} ({freed}) from the inbox, leaving {decimal(pruned.left)}.")
        if pruned.outputs:
            files = counted(
                len(pruned.outputs),
                "earlier report or staging file",
                "earlier reports and staging files",
            )
            print(f"{verb} {files} ({decimal(sum(pruned.outputs.values()))}).")
        if size is not None and pruned.left > size:
            print(f"That is more than {opts.max_size}, but the rest is still needed.")
        return Exit.OK


def _amount(option: str, text: str | None, units: dict[str, float]) -> float | None:
    if text is None:
        return None
    for unit, factor in units.items():
        if given := re.fullmatch(rf"(\d+(?:\.\d+)?) ?{unit}", text.strip(), re.IGNORECASE):
            return float(given[1]) * factor
    raise BadInput(f"{option} needs a number and a unit ({', '.join(units)}), not {text!r}.")
