"""The `audit` block: how markup is judged."""

from dataclasses import dataclass
from typing import Annotated

from crawler.checks.ignoring import Ignore
from crawler.checks.model import Expect, Status
from crawler.config_keys import Amount, Count, Text, about


@dataclass(frozen=True)
class Audit:
    """How markup is judged."""

    rules: Annotated[
        str,
        about(
            "The rule set: Google's rich-result requirements and the vocabulary, "
            "or a short table of common types.",
            enum=["google", "baseline"],
        ),
    ] = "google"
    strict_parse: Annotated[bool, about("Halt if any JSON-LD block is not valid JSON.")] = False
    default_status: Annotated[
        str,
        about("The status of a row for which an export gives only the type's name."),
        about(enum=[status.value for status in Status]),
    ] = "TODO"
    fail_on: Annotated[
        str | None,
        about(
            "Exit 4 while a regression is open, or if a checked page has a finding this severe. "
            "`issue` counts only what `-a issue` rechecks."
        ),
        about(enum=["error", "warning", "regression", "issue", "off", None]),
    ] = None
    render_sample: Annotated[
        Count,
        about("Also render this many pages that `get` served, and report what JavaScript changes."),
    ] = 0
    merchant_checks: Annotated[
        bool | None,
        about("Turns the merchant checks on or off, whatever `profiles` says.", nullable=True),
    ] = None
    price_parity_sample: Annotated[
        bool | Amount | None,
        about(
            "Look for the marked-up price in the visible text of only this many product pages. "
            "True means ten, and false none. Unless it is set, every product page is checked.",
            type=["boolean", "integer"],
        ),
    ] = None
    cross_validate_dfs: Annotated[
        bool,
        about(
            "Have `tiercrawl audit` ask DataForSEO, a paid service, "
            "which types it sees on each page."
        ),
    ] = False
    check_images: Annotated[
        bool,
        about("Request the first bytes of each image that the markup names, and check it."),
    ] = False
    expect: Annotated[tuple[Expect, ...], about("Your own rules for what pages must have.")] = ()
    ignore: Annotated[tuple[Ignore, ...], about("Findings to mute.")] = ()
    report_title: Annotated[Text, about("The report's heading.")] = "Structured data audit"
    report_logo: Annotated[
        str | None,
        about("A picture for the HTML report, as a path from the project's folder."),
    ] = None

    @property
    def parity_pages(self) -> int | None:
        """Return how many pages get the price check, or None for all of them."""
        if self.price_parity_sample is None:
            return None
        return 10 if self.price_parity_sample is True else int(self.price_parity_sample)
