"""JUnit XML, which build servers show as tests that passed or failed."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from crawler.formats.files import write_atomically
from crawler.formats.workbook import storable
from crawler.masking import masked


class Case(NamedTuple):
    group: str  # such as a template
    name: str  # such as a URL
    failures: tuple[str, ...] = ()
    skipped: str | None = None  # why it was not tested


def write_junit(path: Path, name: str, cases: Iterable[Case]) -> None:
    root = Element("testsuites", time="0")  # no page is timed, but some readers need a number
    suite = SubElement(root, "testsuite", name=name, time="0")
    for case in cases:
        test = SubElement(
            suite, "testcase", classname=storable(case.group), name=storable(case.name), time="0"
        )
        if case.failures:
            failure = SubElement(test, "failure", message=storable(case.failures[0]))
            failure.text = "\n".join(map(storable, case.failures))
        elif case.skipped:
            SubElement(test, "skipped", message=storable(case.skipped))
    counts = {"tests": "testcase", "failures": "*/failure", "skipped": "*/skipped"}
    for count, found in counts.items():
        suite.set(count, str(len(suite.findall(found))))
    suite.set("errors", "0")
    indent(root)
    write_atomically(path, masked(tostring(root, "utf-8", xml_declaration=True).decode()).encode())
