from datetime import timedelta

from crawler.clock import now
from crawler.formats.folder import Folder
from crawler.run.retention import expire


def test_only_this_sources_files_of_days_past_the_limit_go(tmp_path):
    def files(source, age):
        day = (now() - timedelta(days=age)).date().isoformat()
        return {
            f"inbox/{source}/{day}-get-shop.2.json",
            f"inbox/{source}/manifests/shop-{day}-ab12.jsonl",
            f"_state/staging/{source}_{day}_shop.json",
            f"_state/staging/{source}_{day}_shop.shop-{day}-ab12.json",
            f"outputs/reports/{day}-{source}-ops.shop-{day}-ab12.md",
        }

    folder = Folder(tmp_path / "shop")
    kept = files("pets", 30) | files("pets-2", 31) | files("site", 400) | {"inbox/pets/notes.txt"}
    for name in kept | files("pets", 31):
        (folder.root / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.root / name).touch()
    expire(folder, "pets", 30)
    assert {folder.relative(path) for path in folder.root.rglob("*.*")} == kept
