"""scripts/install_programs.sh, on a PATH that holds only what each test puts there."""

import shutil
import subprocess

import pytest

from tests.support.inputs import ROOT

NEEDS = ("git", "postgresql", "libreoffice-calc")
APT_GET = """
echo "$*" >> "$PATH/calls"
for word; do
    case $word in postgresql) word=initdb ;; libreoffice-calc) word=localc ;; *) continue ;; esac
    /bin/ln -s /bin/true "$PATH/$word"
done
"""


@pytest.fixture
def install(tmp_path):
    """Without `ls`, the script does not see this machine's own PostgreSQL."""
    (tmp_path / "env").symlink_to(shutil.which("env"))
    (tmp_path / "calls").touch()

    def install(has, user=0, apt_get=APT_GET, **env):
        programs = dict.fromkeys(has, "") | {"id": f"echo {user}", "apt-get": apt_get}
        if "sudo" in has:
            programs["sudo"] = 'shift; [ "$1" = true ] || exec "$@"'
        for name, code in programs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{code}\n")
            (tmp_path / name).chmod(0o755)
        command = ["/bin/sh", ROOT / "scripts" / "install_programs.sh", *NEEDS]
        done = subprocess.run(command, env={"PATH": tmp_path} | env, capture_output=True, text=True)
        return done.returncode, done.stderr, (tmp_path / "calls").read_text().splitlines()

    return install


def test_a_machine_that_has_everything_is_left_alone(install):
    assert install(["git", "initdb", "localc"]) == (0, "", [])


@pytest.mark.parametrize(("has", "user"), [(["git"], 0), (["git", "sudo"], 1000)])
def test_only_what_is_missing_is_installed(install, has, user):
    code, said, (update, installed) = install(has, user)
    assert (code, said, update) == (0, "", "update -qq")
    assert installed.endswith("--no-install-recommends postgresql libreoffice-calc")


@pytest.mark.parametrize("machine", [{"user": 1000}, {"apt_get": "exit 100"}])
def test_where_nothing_can_be_installed_one_line_says_what_to_run(install, machine):
    code, said, _ = install(["localc"], **machine)
    assert (code, said.count("\n")) == (1, 1)
    assert "`sudo apt-get install -y git postgresql`" in said


def test_only_ci_insists_on_libreoffice(install):
    code, said, _ = install(["git", "initdb"], user=1000)
    assert (code, "will be skipped" in said) == (0, True)
    assert install(["git", "initdb"], user=1000, CI="true")[0] == 1
