import pytest

from crawler.errors import BadInput
from crawler.formats.folder import output_file
from tests.support.systems import needs_posix


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "projects" / "shop"
    root.mkdir(parents=True)
    (root / "project.config.json").write_text("{}", "utf-8")
    return root


@pytest.mark.parametrize(
    "name",
    [
        "master.xlsx",
        "project.config.json",
        "inbox/site/new.html",
        "_state/state.sqlite3",
        "data/pets/current.json",
        "outputs/../master.xlsx",
    ],
)
def test_no_output_replaces_a_projects_own_data(project, name):
    with pytest.raises(BadInput, match="project's own data"):
        output_file(str(project / name))


@needs_posix
def test_nor_does_one_through_a_link(project, tmp_path):
    (tmp_path / "disk").mkdir()
    (project / "inbox").symlink_to(tmp_path / "disk")
    (tmp_path / "report.html").symlink_to(project / "master.xlsx")

    for path in (project / "inbox" / "part.json", tmp_path / "report.html"):
        with pytest.raises(BadInput, match="project's own data"):
            output_file(str(path))


def test_a_folder_and_a_path_under_a_file_are_refused(project):
    with pytest.raises(BadInput, match="is not a file"):
        output_file(str(project))
    with pytest.raises(BadInput, match="No file can be written"):
        output_file(str(project / "project.config.json" / "report.html"))


def test_an_output_may_lie_among_the_reports_or_in_a_new_folder(project, tmp_path):
    for path in (project / "outputs" / "reports" / "a.html", tmp_path / "new" / "master.xlsx"):
        assert output_file(str(path)) == path
