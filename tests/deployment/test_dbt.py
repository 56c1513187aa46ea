import os
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest

from tests.support.inputs import ROOT
from tests.support.pages import page, product
from tests.support.postgres import sql

DBT = os.environ.get("TIERCRAWL_DBT")


@pytest.mark.skipif(not DBT, reason="set TIERCRAWL_DBT to the dbt program, as make proof does")
def test_the_dbt_project_builds_on_what_two_projects_stored(serve, workspace, postgres, tmp_path):
    workspace.environment["TIERCRAWL_DATABASE_URL"] = postgres
    site = serve({"/p": page(product())})
    workspace.project(site, urls=["/p"]).crawl("scrapling").expect(0)
    workspace.project(site, "other", urls=["/gone"]).crawl("scrapling").expect(3)
    address = urlsplit(postgres)
    environment = os.environ | {
        "PGHOST": address.hostname,
        "PGPORT": str(address.port),
        "PGUSER": address.username,
        "PGDATABASE": address.path[1:],
        "DO_NOT_TRACK": "1",
    }
    folder = shutil.copytree(ROOT / "examples" / "dbt", tmp_path / "dbt")
    subprocess.run([DBT, "build"], cwd=folder, env=environment, check=True)
    built = sql(postgres, "SELECT source_key, last_status FROM analytics.ingest_health ORDER BY 1")
    assert built == [("other/scrapling", "fail"), ("shop/scrapling", "ok")]
