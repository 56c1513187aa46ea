import argparse
import sys
from typing import TYPE_CHECKING

from crawler.cli.console import print_safely
from crawler.cli.page_command import PageCommand
from crawler.errors import BadInput, Exit
from crawler.ladder.tiers import Tier

if TYPE_CHECKING:
    from crawler.checks.auditor import AuditOptions
    from crawler.config.project import Project
    from crawler.records.reader import Reader


class Command(PageCommand):
    """Show one page's structured data, findings and corrections.

    It takes a URL, an HTML file or a JSON-LD file, needs no project and writes nothing.
    Findings do not change its exit code.

    Examples:
      tiercrawl inspect https://shop.example/p/kettle --merchant --currency EUR
      tiercrawl inspect page.html --json
      tiercrawl inspect https://shop.example/p/kettle --project shop
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add("--project", metavar="NAME", help="also show the records that its concepts would give")
        add("--concept", metavar="NAME", help="with --project: use this one, whatever the URL")
        add("--rules", choices=["google", "baseline"], default="google", help="the rule set")
        add("--merchant", action="store_true", help="run the merchant checks too")
        add("--currency", metavar="CODE", help="the shop's currency; implies --merchant")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.checks.page.rendering import markup_adder
        from crawler.operations import inspection

        options = _audit_options(opts)
        project, reader = _project(opts)
        source = self.read_page(opts, project)
        result = inspection.inspect(source, options).without_secrets()
        corrections = source.corrected(options).corrections
        reading = None
        if project and reader:
            maps = "site" if project.folder.overrides("site").exists() else "scrapling"
            reading = inspection.records_of(source.document, reader, opts.concept, maps)
        show = inspection.as_json if opts.json else inspection.as_text
        print_safely(show(result, reading, corrections))
        waited = opts.min_tier not in (None, Tier.GET) and opts.render_wait
        if not waited and (name := markup_adder(result.markup, source.document)):
            advice = "To see what it adds, inspect the URL with --min-tier fetch --render-wait 5."
            sys.stderr.write(f"The page loads {name}, which may add structured data. {advice}\n")
        return Exit.OK


def _project(opts: argparse.Namespace) -> "tuple[Project, Reader] | tuple[None, None]":
    if opts.project is None:
        if opts.concept:
            raise BadInput("--concept names a project's concept, so add --project NAME.")
        return None, None
    from crawler.config.parsers import load_reader
    from crawler.config.project import load_project
    from crawler.wording import did_you_mean

    project = load_project(opts.project)
    concepts = project.config.concepts
    if not concepts:
        raise BadInput(f'{project.folder.config} has no "concepts". See docs/records.md.')
    if opts.concept and opts.concept not in concepts:
        hint = did_you_mean(opts.concept, concepts) or f" It has: {', '.join(concepts)}."
        raise BadInput(f"The project has no concept {opts.concept!r}.{hint}")
    return project, load_reader(project)[0]


def _audit_options(opts: argparse.Namespace) -> "AuditOptions":
    from crawler import clock
    from crawler.checks.auditor import AuditOptions
    from crawler.checks.model import MerchantOptions
    from crawler.checks.vocabulary.values import is_currency

    if opts.currency is not None and not is_currency(opts.currency):
        raise BadInput(f"--currency is {opts.currency!r}. Use an ISO 4217 code, such as EUR.")
    merchant = None
    if opts.merchant or opts.currency:
        currency = opts.currency and opts.currency.strip()
        merchant = MerchantOptions(clock.now().date(), currency)
    return AuditOptions(rules=opts.rules, merchant=merchant)
