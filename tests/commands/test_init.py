from tests.support.cli import CONTACT, Project
from tests.support.pages import page, product


def test_init_makes_a_project_that_crawls_and_never_overwrites_it(serve, workspace):
    site = serve({"/": page(product())})
    init = ("init", "shop", "--domain", site.origin, "--contact", CONTACT)
    workspace.run(*init).expect(0, "tiercrawl crawl")
    Project(workspace, "shop").crawl("scrapling", urls=site.origin).expect(0, "1 of 1 URL seen")
    workspace.run(*init).expect(2, "exists")


def test_init_names_the_flag_that_is_wrong(workspace):
    workspace.run("init", "shop", "--domain", "shop.example", "--contact", "me").expect(
        2, "--contact is not an e-mail address"
    )
    assert not (workspace.root / "projects").exists()
