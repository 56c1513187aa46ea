import sys
from zipfile import ZipFile

import pytest

from tests.support.cli import CONTACT, QUICK, Project
from tests.support.installs import CHECKOUT, PACKAGES, copy_checkout, dependencies_only, run
from tests.support.pages import page
from tests.support.sites import Catalogue

EXAMPLE = CHECKOUT / "examples" / "crawl_from_python.py"
FOREIGN_SPIDER = """
import scrapy
from crawler.ladder.outcome import FETCHED

class Mine(scrapy.Spider):
    name = "mine"

    async def start(self):
        yield scrapy.Request(self.url)

    def parse(self, response):
        print(response.meta[FETCHED].tier, response.css("h1::text").get())
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = copy_checkout(tmp_path_factory.mktemp("source"))
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source).expect(0)
    (built,) = source.glob("dist/*.whl")
    return built


@pytest.fixture(scope="module")
def python(tmp_path_factory, wheel):
    python = dependencies_only(tmp_path_factory.mktemp("venv"))
    install = ("install", "--no-index", "--no-deps", wheel)
    run(sys.executable, "-m", "pip", "--python", python, *install, cwd=wheel.parent).expect(0)
    return python


def plant_namesakes(folder):
    for name in PACKAGES:
        (folder / name).mkdir()
        (folder / name / "__init__.py").write_text("raise SystemExit('theirs was imported')")


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    source = wheel.parents[1]
    files = [file for name in PACKAGES for file in (source / name).rglob("*") if file.is_file()]
    with ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {file.relative_to(source).as_posix() for file in files}


@pytest.mark.long
def test_the_demo_runs_beside_packages_that_have_the_names_of_ours(python, workspace):
    plant_namesakes(workspace.root)
    run(python.with_name("tiercrawl"), "demo", cwd=workspace.root).expect(0, "stealthy_fetch")
    assert Project(workspace, "demo").sheet()


@pytest.mark.long
def test_init_and_crawl_work_inside_someone_elses_scrapy_project(python, serve, workspace):
    (workspace.root / "scrapy.cfg").write_text("[settings]\ndefault = theirs.settings\n")
    shop, tiercrawl = Catalogue(serve, 3), python.with_name("tiercrawl")
    init = ("init", "shop", "--domain", shop.site.origin, "--contact", CONTACT)

    run(tiercrawl, *init, cwd=workspace.root).expect(0)
    project = Project(workspace, "shop")
    project.configure(**QUICK)
    run(tiercrawl, "crawl", "site", "-a", "project=shop", cwd=workspace.root).expect(0)

    assert [row[2] for row in project.sheet()] == ["3 URLs"]


@pytest.mark.long
def test_the_documented_script_crawls_and_reads_the_exit_code(python, serve, workspace):
    project = workspace.project(Catalogue(serve, 3).site)

    run(python, EXAMPLE, "shop", cwd=workspace.root).expect(0, "ended with OK")
    run(python, EXAMPLE, "shpo", cwd=workspace.root).expect(2, "no project", "with BAD_INPUT")

    assert len(project.staging("site")) == 3
    assert EXAMPLE.read_text() in (CHECKOUT / "docs" / "python.md").read_text()


@pytest.mark.long
def test_one_setting_gives_another_project_the_ladder(python, serve, tmp_path):
    script = "document.getElementById('root').innerHTML = `" + page(title="Drawn") + "`"
    site = serve({"/": f'<!doctype html><div id="root"></div><script>{script}</script>'})
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = settings\n")
    (tmp_path / "mine.py").write_text(FOREIGN_SPIDER)
    (tmp_path / "settings.py").write_text(
        'SPIDER_MODULES = ["mine"]\nADDONS = {"crawler.ladder.addon.Ladder": 0}\n'
    )

    crawl = ("crawl", "mine", "-a", f"url={site.url('/')}")
    run(python, "-m", "scrapy", *crawl, cwd=tmp_path).expect(0, "fetch Drawn")

    assert not (tmp_path / "projects").exists()
