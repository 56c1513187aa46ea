"""From every page's verdicts to the rows of the sheet."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from crawler.checks.model import SheetRow, Status, Verdict

SITE_WIDE_FROM = 3  # URLs that share a verdict
PAGE_LEVEL = "page-level"
_RANK = {status: rank for rank, status in enumerate(Status)}


def collapse(pages: Iterable[tuple[str, Iterable[Verdict]]]) -> list[SheetRow]:
    """Sorted rows from normalised URLs and their verdicts, whatever order those come in.

    Memory does not grow with the pages. A URL that comes twice, as `/a` and `/a/` do, never
    makes two rows or a group site-wide; for an exact `N URLs`, pass each once or adjacently.
    """
    counts: Counter[Verdict] = Counter()
    first_urls: defaultdict[Verdict, list[str]] = defaultdict(list)
    previous_url = None
    counted: set[Verdict] = set()
    for url, verdicts in pages:
        if url != previous_url:
            previous_url, counted = url, set()
        for verdict in verdicts:
            urls = first_urls[verdict]
            if verdict in counted or url in urls:
                continue
            counted.add(verdict)
            counts[verdict] += 1
            if len(urls) < SITE_WIDE_FROM:
                urls.append(url)
    rows: list[SheetRow] = []
    for verdict, count in counts.items():
        name, status, work = verdict
        if count >= SITE_WIDE_FROM:
            rows.append(SheetRow(name, status, f"{count} URLs", "site-wide", work))
        else:
            rows += (SheetRow(name, status, url, PAGE_LEVEL, work) for url in first_urls[verdict])
    return sorted(rows, key=sheet_order)


def sheet_order(row: SheetRow) -> tuple[bool, int, str, str, str]:
    merchant = row.remaining_work.startswith("merchant M")
    return merchant, _RANK[row.status], row.schema_type, row.location, row.remaining_work
