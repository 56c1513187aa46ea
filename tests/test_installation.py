import json
import shlex
import sys
from pathlib import PurePosixPath, PureWindowsPath

import packaging.requirements  # noqa: F401 (the tests replace sys.path)
import pytest

from crawler.installation import commands_to_keep, how_to_install, shell_program

METADATA = """Name: tiercrawl
Version: 1
Requires-Dist: always; python_version >= "3"
Provides-Extra: notify
Requires-Dist: apprise>=2.4; extra == "notify"
Provides-Extra: postgres
Requires-Dist: psycopg[binary]>=3.2; extra == "postgres"
Provides-Extra: warc
Requires-Dist: warcio; extra == "warc"
"""
GIT = {"url": "https://git.example/t.git", "vcs_info": {"vcs": "git", "requested_revision": "v1"}}
WHOLE = '"tiercrawl[notify,postgres] @ git+https://git.example/t.git@v1"'
DRIVER = '"psycopg[binary]>=3.2"'


@pytest.fixture
def advice(tmp_path, monkeypatch):
    """Lay out an environment that has the extra `notify`, and ask how to add another."""

    def ask(installer, *marks, origin=GIT, extra="postgres", keep=False):
        files = {
            "tiercrawl/tiercrawl-1.dist-info/METADATA": METADATA,
            "tiercrawl/tiercrawl-1.dist-info/INSTALLER": f"{installer}\n",
            "tiercrawl/tiercrawl-1.dist-info/direct_url.json": json.dumps(origin),
            "tiercrawl/apprise-2.4.dist-info/METADATA": "Name: apprise\n",
            "tiercrawl/CACHEDIR.TAG": "",  # uv marks every environment so
        }
        for name, text in (files | dict.fromkeys(marks, "")).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "path", [str(tmp_path / "tiercrawl")])
            patch.setattr(sys, "prefix", str(tmp_path / "tiercrawl"))
            patch.setattr(sys, "executable", "/env/python")
            return commands_to_keep() if keep else how_to_install(extra).partition(": ")[2]

    return ask


@pytest.mark.parametrize(
    ("installer", "marks", "command"),
    [
        ("pip", [], f"/env/python -m pip install {DRIVER}"),
        ("uv", [], f'uv pip install --python "/env/python" {DRIVER}'),
        ("uv", ["tiercrawl/uv-receipt.toml"], f"uv tool install {WHOLE}"),
        ("uv", ["CACHEDIR.TAG"], f"uvx --from {WHOLE} tiercrawl"),
        ("pip", ["tiercrawl/pipx_metadata.json"], f"pipx inject tiercrawl {DRIVER}"),
        ("uv", ["tiercrawl/pipx_metadata.json"], f"pipx inject tiercrawl {DRIVER}"),
        (
            "pip",
            ["tiercrawl/pipx_metadata.json", "CACHEDIR.TAG"],
            f"pipx run --spec {WHOLE} tiercrawl",
        ),
    ],
)
def test_the_command_fits_the_installer_and_keeps_other_extras(advice, installer, marks, command):
    assert advice(installer, *marks) == command


def test_only_a_run_from_a_cache_is_told_how_to_keep_the_command(advice):
    source = '"tiercrawl @ git+https://git.example/t.git@v1"'
    assert advice("uv", keep=True) == []
    assert advice("uv", "CACHEDIR.TAG", keep=True) == [f"uv tool install {source}"]
    assert advice("uv", "tiercrawl/pipx_metadata.json", keep=True) == [f"pipx install {source}"]


def test_a_wheels_address_leaves_a_shell_nothing_to_expand(advice):
    command = advice("uv", "CACHEDIR.TAG", origin={"url": 'file:///a%20b/$c`"/t.whl'})
    assert shlex.split(command)[2].endswith(" @ file:///a%20b/%24c%60%22/t.whl")


def test_an_extra_that_the_environment_does_not_know_comes_from_the_checkout(advice):
    assert advice("pip", extra="mcp").endswith('[mcp]"')


@pytest.mark.parametrize(
    ("path", "typed"),
    [
        (PureWindowsPath(r"C:\env\python.exe"), "C:/env/python.exe"),
        (PureWindowsPath(r"C:\Users\Ann Lee\python.exe"), 'C:/"Users/Ann Lee/python.exe"'),
        (PurePosixPath("/home/o'neil/python"), '/"home/o\'neil/python"'),
    ],
)
def test_a_program_never_begins_with_a_quote(path, typed):
    assert shell_program(path) == typed
    assert shlex.split(typed) == [path.as_posix()]
