import pytest

from crawler.ladder.browsers import install
from crawler.ladder.browsers.install import find_browser, usual_places


def program(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture(autouse=True)
def _bare_machine(monkeypatch, tmp_path):
    monkeypatch.delenv("TIERCRAWL_BROWSER", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.setattr(install, "usual_places", lambda *_: install.COMMANDS)
    monkeypatch.setattr(install, "PLAYWRIGHT_DOWNLOAD", [program(tmp_path / "download", "exit 1")])


WINDOWS = {
    "PROGRAMFILES": r"C:\Program Files",
    "PROGRAMFILES(X86)": r"C:\Program Files (x86)",
    "LOCALAPPDATA": r"C:\Users\Jo\AppData\Local",
}


@pytest.mark.parametrize(
    ("platform", "place"),
    [
        ("win32", r"C:\Program Files\Google\Chrome\Application\chrome.exe"),
        ("win32", r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe"),
        ("win32", r"C:\Users\Jo\AppData\Local\Google\Chrome\Application\chrome.exe"),
        ("win32", r"C:\Users\Jo\AppData\Local\Chromium\Application\chrome.exe"),
        ("darwin", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("darwin", "/Applications/Chromium.app/Contents/MacOS/Chromium"),
        ("darwin", "/Users/jo/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge"),
        ("linux", "chromium"),
        ("linux", "google-chrome"),
        ("linux", "microsoft-edge"),
        ("linux", "/opt/google/chrome/chrome"),
    ],
)
def test_a_browser_is_sought_where_each_system_installs_it(platform, place):
    assert place in usual_places(platform, WINDOWS | {"HOME": "/Users/jo"})


def test_windows_prefers_chrome_to_edge_and_runs_nothing_from_the_current_folder():
    names = [place.rpartition("\\")[2] for place in usual_places("win32", WINDOWS)]
    assert names == sorted(names)
    assert usual_places("win32", {"LOCALAPPDATA": ""}) == []


def test_a_named_browser_is_never_replaced_by_another(tmp_path, monkeypatch):
    on_path = program(tmp_path / "bin/chromium")
    assert find_browser(None) == on_path
    assert find_browser(str(tmp_path / "missing")) is None
    monkeypatch.setenv("TIERCRAWL_BROWSER", named := program(tmp_path / "my chrome"))
    assert find_browser(None) == named


def test_the_newest_complete_download_wins(tmp_path):
    program(tmp_path / "bin/chromium")
    for revision in (999, 1200, 1300):
        program(tmp_path / f"chromium-{revision}/chrome-linux64/chrome")
    for revision in (999, 1200):
        (tmp_path / f"chromium-{revision}/INSTALLATION_COMPLETE").touch()
    assert find_browser(None) == str(tmp_path / "chromium-1200/chrome-linux64/chrome")


def test_install_falls_back_on_the_systems_package(tmp_path, capsys):
    packaged = program(tmp_path / "packaged")
    program(tmp_path / "bin/brew", f"/bin/cp {packaged} {tmp_path}/bin/chromium")
    assert install.main() == 0
    assert f"Browser: {tmp_path}/bin/chromium" in capsys.readouterr().out


def test_when_nothing_can_be_installed_one_line_says_what_to_run(tmp_path, capsys):
    program(tmp_path / "bin/dnf", "exit 1")
    assert install.main() == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "`sudo dnf install -y chromium`" in line
