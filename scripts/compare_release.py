"""Print how this checkout's sheet and findings differ from a release's, on the same pages.

    python -m scripts.compare_release CHECKOUT [CASE ...]

A line with `-` is the release's alone, and one with `+` is ours alone. Only the fields that the
release writes are compared. The exit code is 1 if anything differs. The corpus names live hosts,
so everything runs in a network namespace that has only loopback (Linux's `unshare`).
"""

import argparse
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from crawler.demo.server import Reply, Site
from tests.support.cli import CONTACT, QUICK, Project, read_lines
from tests.support.inputs import CORPUS, ROOT, read_json, read_page

CASES = ("demo", "recipes", "products", "google-examples", "wordpress")
RULES = ("google", "baseline")
ISOLATED = "COMPARE_RELEASE_PID"
SET_INTERFACE_FLAGS, UP = 0x8914, 1


class Audit(NamedTuple):
    sheet: list[dict[str, object]]
    findings: list[dict[str, object]]


def audit(checkout: Path, words: list[str], config: dict[str, object] | None = None) -> Audit:
    """Without a configuration, the command makes the project `demo` itself."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(SimpleNamespace(root=Path(folder)), "corpus" if config else "demo")
        if config:
            project.root.mkdir(parents=True)
            (project.root / "project.config.json").write_text(json.dumps(config))
        unwanted = ("TIERCRAWL_DATABASE_URL", "TIERCRAWL_PROXY")
        environment = {name: value for name, value in os.environ.items() if name not in unwanted}
        environment |= {"PYTHONPATH": str(checkout), "TIERCRAWL_WORKSPACE": folder}
        command = [sys.executable, "-m", "crawler.cli", *words]
        ran = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if ran.returncode:
            sys.exit(f"{checkout}: {' '.join(words)} ended with {ran.returncode}.\n{ran.stderr}")
        columns = ("schema_type", "status", "location", "scope", "remaining_work")
        sheet = [dict(zip(columns, row, strict=True)) for row in project.sheet()]
        findings = read_lines(project.file("outputs/reports/*-schema-findings.jsonl"))
        # The demo's port changes from run to run.
        origin = project.json("project.config.json")["domain"]
        return Audit(*json.loads(json.dumps([sheet, findings]).replace(origin, "")))


def sites(case: str) -> Iterator[tuple[str, Site]]:
    """Each is running until the next is asked for."""
    if case != "wordpress":
        pages = sorted(CORPUS.glob(f"{case}/*.html*"))
        routes = {f"/{page.name}": Reply(read_page(page), 200, "text/html") for page in pages}
        with Site(routes) as site:
            yield case, site
        return
    for file in sorted(CORPUS.glob("wordpress/*.json.gz")):
        saved = json.loads(read_page(file))
        with Site() as site:
            # Without the scheme, the host also matches where JSON has escaped the slashes.
            theirs, ours = (origin.partition("//")[2] for origin in (saved["origin"], site.origin))
            routes = json.loads(json.dumps(saved["routes"]).replace(theirs, ours))
            for path, route in routes.items():
                site.routes[path] = Reply(route["body"], route["status"], None, route["headers"])
            yield f"{case}/{file.name.partition('.')[0]}", site


def audits(release: Path, case: str) -> Iterator[tuple[str, Audit, Audit]]:
    if case == "demo":
        yield case, audit(release, ["demo"]), audit(ROOT, ["demo"])
        return
    for name, site in sites(case):
        urls = [path for path in site.routes if not path.endswith((".xml", ".txt"))]
        config = QUICK | {
            "project_id": "corpus",
            "domain": site.origin,
            "contact_email": CONTACT,
            "urls": urls,
            "max_urls": len(urls),
            "audit": {"merchant_checks": True, "price_parity_sample": len(urls)},
        }
        for rules in RULES:
            words = ["crawl", "scrapling", "-a", "project=corpus", "-a", f"rules={rules}"]
            yield f"{name}, {rules}", audit(release, words, config), audit(ROOT, words, config)


def differences(before: list[str], after: list[str]) -> list[str]:
    """Sorted without their signs, so that a changed line stands beside its earlier form."""
    gone, come = Counter(before) - Counter(after), Counter(after) - Counter(before)
    signed = [(line, "-") for line in gone.elements()] + [(line, "+") for line in come.elements()]
    return [f"{sign} {line}" for line, sign in sorted(signed)]


def compare(released: Audit, current: Audit, finding_fields: list[str]) -> list[str]:
    def rows(of: Audit) -> list[str]:
        return [f"row {json.dumps(list(row.values()), ensure_ascii=False)}" for row in of.sheet]

    def findings(of: Audit) -> list[str]:
        kept = ({name: each.get(name) for name in finding_fields} for each in of.findings)
        return [f"finding {json.dumps(each, ensure_ascii=False)}" for each in kept]

    lines = differences(rows(released), rows(current))
    shared = set(rows(released)) & set(rows(current))
    before, after = ([row for row in rows(of) if row in shared] for of in (released, current))
    if before != after:
        lines.append("! The rows that both sheets have are in another order.")
    return lines + differences(findings(released), findings(current))


def isolate() -> None:
    """Start this script again in a new network namespace, and bring its loopback up."""
    if os.environ.get(ISOLATED) != str(os.getpid()):
        flags = "-n" if os.geteuid() == 0 else "-rn"
        marked = os.environ | {ISOLATED: str(os.getpid())}
        os.execvpe("unshare", ["unshare", flags, sys.executable, *sys.orig_argv[1:]], marked)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"default: {', '.join(CASES)}")
    options = parser.parse_args()
    release, cases = options.checkout.resolve(), options.cases or CASES
    if not (release / "crawler" / "cli.py").exists():
        parser.error(f"{release} is not a checkout of tiercrawl.")
    for case in cases:
        if case not in CASES:
            parser.error(f"There is no case {case!r}. Choose from: {', '.join(CASES)}.")
        if case != "demo" and not (CORPUS / case).is_dir():
            parser.error(f"The corpus has no folder {CORPUS / case}.")
    isolate()

    fields = list(read_json(release / "schemas" / "finding.schema.json")["properties"])
    total = 0
    for case in cases:
        for name, released, current in audits(release, case):
            lines = compare(released, current, fields)
            total += len(lines)
            print(
                f"{name}: {len(lines)} differences; the release has {len(released.sheet)} rows "
                f"and {len(released.findings)} findings",
                *lines,
                sep="\n",
                flush=True,
            )
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main())
