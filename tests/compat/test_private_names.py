"""Private names of dependencies are used only in crawler/compat, and those still exist."""

import ast
import inspect
import re
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest
from scrapy.core.engine import ExecutionEngine

ROOT = Path(__file__).parents[2]
PACKAGES = ("crawler", "pipelines")
# lxml has no other name for its element's type, and SQLAlchemy documents `Row._mapping`.
DOCUMENTED = ["_Element", "_mapping"]


def is_allowed(path):
    name = Path(path).relative_to(ROOT).as_posix()
    return name.startswith("crawler/compat/")


def private_names(source):
    """Those that a class defines or assigns, and those that it only reads from itself."""
    defined, read = set(), set()
    for node in ast.walk(source):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                defined.add(name)
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name("self"), name, ast.Store()):
                defined.add(name)
            case ast.Attribute(ast.Name("self") | ast.Call(ast.Name("super")), name):
                read.add(name)
    return [{name for name in names if re.match("_[^_]", name)} for names in (defined, read)]


@cache
def names_of(cls):
    try:
        assigned = re.findall(r"self\.(_\w+)\s*(?::[^=\n]+)?=[^=]", inspect.getsource(cls))
    except (OSError, TypeError):  # it is not written in Python
        assigned = []
    return {*vars(cls), *assigned}


@cache
def inherited_private_names():
    """For each of our classes, its file and the names that it shares with a dependency's class."""
    found = {}
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        body = ast.parse(path.read_bytes()).body
        for node in (node for node in body if isinstance(node, ast.ClassDef) and node.bases):
            if not (ours := set().union(*private_names(node))):
                continue
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            cls = getattr(import_module(module.removesuffix(".__init__")), node.name)
            foreign = [
                base
                for base in cls.__mro__
                if base.__module__.partition(".")[0] not in (*PACKAGES, *sys.stdlib_module_names)
            ]
            found[node.name, path] = ours & set().union(*map(names_of, foreign))
    return found


def test_no_private_name_is_imported_or_reached_for_outside_compat():
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--preview"]
    command += ["--select", "SLF001,PLC2701", "--output-format", "concise", *PACKAGES]
    command += ["--config", f"lint.flake8-self.extend-ignore-names={DOCUMENTED}"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    uses = re.findall(r"^(\S+?\.py)(:\d.*)", report, re.MULTILINE)
    assert uses, "ruff should at least see those in crawler/compat"
    assert [path + what for path, what in uses if not is_allowed(ROOT / path)] == []


def test_no_private_name_is_inherited_or_overridden_outside_compat():
    uses = inherited_private_names().items()
    assert {name: names for (name, path), names in uses if names and not is_allowed(path)} == {}


@pytest.mark.parametrize(
    ("name", "borrowed"),
    {
        "CheckedFeedExporter": "_close_slot",
        "HookedDownloader": "_SLOT_GC_INTERVAL _download _get_slot _process_queue "
        "_wait_for_download",
        "HookedRedirectMiddleware": "_redirect _redirect_request_using_get",
        "MicrodataExtractor": "_extract_item _extract_property _extract_property_refs "
        "_extract_property_value _extract_textContent _xp_prop",
        "VerifyingHandler": "_contextFactory",
        "_ContextFactory": "_get_cert_options",
        "_Verifier": "_hostnameASCII _hostnameIsDnsName",
        "OfflineCookiesMiddleware": "_process_cookies",
    }.items(),
)
def test_a_base_class_still_has_the_private_names_that_we_use(name, borrowed):
    (found,) = (names for (cls, _), names in inherited_private_names().items() if cls == name)
    assert found == set(borrowed.split())


def test_the_engine_still_has_the_call_by_which_the_downloader_wakes_it():
    assert "self._slot.nextcall.schedule()" in inspect.getsource(ExecutionEngine)
