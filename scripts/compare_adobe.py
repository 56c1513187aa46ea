"""Run Adobe's structured data validator beside the google rules, and list where errors differ.

    python scripts/compare_adobe.py FOLDER...

The folders hold `.html` or `.html.gz` pages. npm installs the validator into a temporary folder,
so its own configuration chooses the registry. No page is fetched.

On the corpus, the one error that only tiercrawl gives is a Review with no `itemReviewed`, which
Google requires. These are the kinds that only Adobe gives (model-labelled), and why we do not:

- An ImageObject has no creator or licence. Only licence metadata needs one.
- A Product has no `image` or `offers`. A product snippet needs neither, as Google's examples show.
- An Organization or Brand has no `name`. Google only recommends it.
- A ListItem has no `name`. A summary carousel needs none, and a crumb's `item` may have it.
- A Review has no `reviewRating`. Google's examples of pros and cons have none.
- `itemListElement` or `thumbnailUrl` is missing. It is there in the wrong case, which is a
  warning, or Adobe's parser misses it.
- A Recipe has no `image`, or a price is invalid. Adobe's parser misses an `itemprop`, and reads an
  `itemtype` that has no `itemscope`.
- RDFa has no valid context, or a tag has no value. Google's own RDFa examples get the first.
- The validator throws an exception, on 7 pages. That is counted as its error.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.model import Severity
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup

PACKAGES = ("@adobe/structured-data-validator@1.7.1", "@marbec/web-auto-extractor@2.2.1")
URL = "https://site.example/page"
# Without schema.org's own file, the validator checks only Google's requirements.
VALIDATE = """
import { readFileSync } from 'node:fs';
import Validator from '@adobe/structured-data-validator';
import Extractor from '@marbec/web-auto-extractor';

const results = [];
for (const html of JSON.parse(readFileSync(0, 'utf8'))) {
  try {
    const issues = await new Validator().validate(new Extractor().parse(html));
    const errors = issues.filter((issue) => issue.severity === 'ERROR');
    const type = (issue) => issue.path?.at(-1).type ?? issue.rootType;
    results.push(errors.map((issue) => `${type(issue)}: ${issue.issueMessage}`));
  } catch (error) {
    results.push([`The validator failed: ${error.message}`]);
  }
}
console.log(JSON.stringify(results));
"""


def read(path: Path) -> Document:
    data = path.read_bytes()
    return Document(URL, gzip.decompress(data) if path.suffix == ".gz" else data, "text/html")


def adobes_errors(pages: list[Document]) -> list[set[str]]:
    with tempfile.TemporaryDirectory() as folder:
        install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, *PACKAGES]
        subprocess.run(install, check=True)
        printed = subprocess.check_output(
            ["node", "--input-type=module", "--eval", VALIDATE],
            input=json.dumps([page.text for page in pages]).encode(),
            cwd=folder,
        )
    return [set(errors) for errors in json.loads(printed)]


def our_errors(page: Document) -> set[str]:
    findings = Auditor(AuditOptions()).audit(extract_markup(page), URL).findings
    return {f"{f.type}: {f.message}" for f in findings if f.severity is Severity.ERROR}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--both", action="store_true", help="also list pages where both object")
    arguments = parser.parse_args()
    paths = [path for folder in arguments.folders for path in sorted(folder.glob("*.html*"))]
    if not paths:
        parser.error("the folders hold no .html or .html.gz file")
    pages = [read(path) for path in paths]
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for path, ours, theirs in zip(paths, map(our_errors, pages), adobes_errors(pages), strict=True):
        who = ("neither", "only Adobe", "only tiercrawl", "both")[2 * bool(ours) + bool(theirs)]
        tally[path.parent.name][who] += 1
        if who.startswith("only") or (who == "both" and arguments.both):
            print(f"{path.parent.name}/{path.name}: {who}")
            for name, errors in (("tiercrawl", ours), ("Adobe", theirs)):
                for error in sorted(errors):
                    print(f"    {name}  {error}")
    for folder, counts in tally.items():
        print(f"{folder}: pages with an error by", dict(sorted(counts.items())))


if __name__ == "__main__":
    main()
