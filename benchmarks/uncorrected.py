"""`tiercrawl`, with no corrected markup in its report.

A report corrects a fixed number of issues however many pages there are. A short list of pages
from many sites reaches that number, and the few pages that stand for start-up do not.
"""

from unittest.mock import patch

from crawler.cli import main

with patch("crawler.reports.corrections.MOST_ISSUES", 0):
    main()
