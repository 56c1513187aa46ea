"""The example project, in a workspace as a fresh clone has it."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = "projects/example/project.config.json"


@pytest.fixture
def example(workspace):
    file = workspace.root / EXAMPLE
    file.parent.mkdir(parents=True)
    shutil.copy(ROOT / EXAMPLE, file)
    return file


def test_the_example_is_valid_and_nothing_is_due_or_written(workspace, example):
    workspace.run("status").expect(0, "example")
    workspace.run("schedule", "--once").expect(0, "There are no schedules")
    assert list(example.parent.iterdir()) == [example]


def test_the_doctor_examines_the_example_once_it_has_a_real_site(serve, workspace, example):
    def doctor():
        return workspace.run("doctor", env={"TIERCRAWL_BROWSER": str(workspace.root / "none")})

    site = serve({})
    workspace.project(site, ladder={"max_tier": "get"})
    assert "example: " not in doctor().expect(0).out
    example.write_text(example.read_text().replace("https://shop.example", site.origin))
    doctor().expect(1, "example: configuration. It is valid.")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_keeps_the_examples_configuration_and_nothing_else_of_any_project(tmp_path):
    shutil.copy(ROOT / ".gitignore", tmp_path)
    for name in (EXAMPLE, "projects/example/inbox/a.json", "projects/shop/project.config.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-standard", "projects"]
    assert subprocess.check_output(listing, cwd=tmp_path, text=True).split() == [EXAMPLE]
