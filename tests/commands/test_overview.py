def test_the_bare_command_lists_our_commands_and_not_scrapys(workspace):
    result = workspace.run().expect(0, "Usage: tiercrawl COMMAND", "Create a project")
    assert "genspider" not in result.out


def test_a_mistyped_command_gets_the_nearest_one(workspace):
    workspace.run("crwal", "site").expect(2, "no command 'crwal'. Did you mean 'crawl'?")


def test_scrapys_commands_still_run(workspace):
    workspace.run("list").expect(0, "scrapling")


def test_a_forgotten_dash_a_is_named(workspace):
    workspace.run("crawl", "site", "project=shop").expect(2, "Put -a before each: -a project=shop")
