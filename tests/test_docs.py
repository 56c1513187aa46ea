import json
import re
import shlex
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

import pytest

from crawler import commands
from crawler.config.validation import problems
from crawler.formats.json_schemas import schema
from crawler.spiders.registry import SPIDERS
from scripts import build_reference
from tests.support.inputs import ROOT
from tests.support.pages import page, product

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
COMMANDS = [module.name for module in iter_modules(commands.__path__)]


def blocks(doc, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", doc.read_text("utf-8"))


def test_the_references_are_current():
    for path, text in build_reference.pages():
        assert path.read_text("utf-8") == text, "run: python scripts/build_reference.py"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example(name):
    assert f"tiercrawl {name}" in import_module(f"crawler.commands.{name}").Command().long_desc()


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [doc.name for doc in ROOT.glob("docs/*.md") if f"docs/{doc.name}" not in readme] == []


def anchors(doc):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", doc.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    for doc in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", doc.read_text("utf-8")):
            target = doc.parent / path if path else doc
            assert target.exists(), (doc.name, path)
            assert not anchor or anchor in anchors(target), (doc.name, path, anchor)


def test_code_and_messages_name_only_pages_that_exist():
    for pattern in ("crawler/**/*.py", "pipelines/*.py", "schemas/*.json", "templates/**/*.j2"):
        for file in ROOT.glob(pattern):
            for path in re.findall(r"docs/[\w-]+\.md", file.read_text("utf-8")):
                assert (ROOT / path).exists(), (file.name, path)


def test_configuration_examples_are_valid():
    least = {"project_id": "a", "domain": "https://a.example", "contact_email": "a@a.example"}
    examples = []
    for doc in PAGES:
        for block in blocks(doc, "json"):
            with suppress(ValueError):
                data = json.loads(block if block.lstrip().startswith("{") else f"{{{block}}}")
                if data.keys() <= schema("project.config")["properties"].keys():
                    found = [p for p in problems(least | data) if "no source of" not in p[1]]
                    examples.append((doc.name, found))  # a fragment may name another's sources
    assert len(examples) >= 8
    assert [example for example in examples if example[1]] == []


def test_command_examples_name_real_commands_and_arguments():
    known = {"project", "project_slug"}.union(
        *(spider.scope.targets() for spider in SPIDERS.values())
    )
    for doc in PAGES:
        text = doc.read_text("utf-8")
        assert set(re.findall(r"-a ([a-z_]+)=", text)) <= known, doc.name
        assert set(re.findall(r"(?m)(?:^|`)tiercrawl ([a-z]+) [a-z]+`?(?: -|$)", text)) <= {
            *COMMANDS
        }


def test_the_first_commands_give_a_scan_and_an_audit(serve, workspace):
    site = serve({"/": page(product())})
    script = blocks(ROOT / "README.md", "sh")[0] + blocks(ROOT / "docs/monitoring.md", "sh")[0]
    for line in re.sub(r"(?<= )(https://)?shop\.example", site.origin, script).splitlines():
        workspace.run(*shlex.split(line.partition("tiercrawl ")[2])).expect(0)
    assert len(list(workspace.root.glob("*-scan.html"))) == 1
    assert (workspace.root / "projects/shop/master.xlsx").exists()
