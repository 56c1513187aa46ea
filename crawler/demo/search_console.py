"""A made-up Performance export for the demo shop, laid out as Search Console's is."""

from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile

from crawler.clock import now
from crawler.demo.shop import SHOP_PATHS

_MEASURES = "Clicks,Impressions,CTR,Position"
_DAYS = 28


def write_export(path: Path, origin: str) -> None:
    """Write the ZIP. Pages get fewer clicks in the order in which the shop lists them."""
    pages = {origin + page: 7456 // rank for rank, page in enumerate(SHOP_PATHS, start=1)}
    share, rest = divmod(sum(pages.values()), _DAYS)
    days = {str(now().date() - timedelta(n + 3)): share + (n < rest) for n in range(_DAYS)}
    with ZipFile(path, "w") as archive:
        for name, key, rows in (("Chart", "Date", days), ("Pages", "Top pages", pages)):
            lines = (f"{row},{clicks},{clicks * 25},4%,6.5" for row, clicks in rows.items())
            archive.writestr(f"{name}.csv", "\n".join([f"{key},{_MEASURES}", *lines]))
