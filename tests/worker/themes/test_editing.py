import json
import shlex

import pytest

from reviewmill.errors import ReviewmillError
from reviewmill.worker.themes import editing
from tests.worker.test_docs import blocks


def add(shop, name, *sentences, kind="complaint"):
    model = shop.updater.model
    examples = dict(zip(sentences, model.embed(sentences), strict=True))
    shop.database.write(editing.add, name, kind, examples, model.space)
    shop.updater.update()


def test_edits_outlast_later_loads(shop):
    shop.night(crash=3, login=3, refund=3)
    shop.database.write(editing.merge, ["cannot log in", "App Crashes"])
    shop.database.write(editing.rename, "app crashes", "Broken  app")
    shop.database.write(editing.ignore, [str(shop.ids()["no refund"])], ignored=True)
    assert shop.sizes() == {"Broken app": 6, "no refund": 3}

    shop.night(crash=20, login=20, refund=20)
    assert shop.sizes() == {"Broken app": 46, "no refund": 23}
    assert shop.column("SELECT name FROM themes WHERE ignored") == ["no refund"]


def test_a_renamed_theme_does_not_come_back_under_its_former_name(shop):
    shop.night(crash=3)
    shop.database.write(editing.rename, "app crashes", "Stability")
    shop.store({f"both-{number}": f"A crash with a leak {'!' * number}" for number in range(9)})
    shop.finish()

    assert "app crashes" not in shop.sizes()
    assert shop.ids()["Stability"] == 1


def test_a_users_theme_comes_before_a_found_one_until_it_is_removed(shop):
    shop.night(crash=3, refund=3, smell=1)
    add(shop, "Money and odour", "where is my refund", "what a smell")
    shop.night(refund=20, smell=20)
    assert shop.keywords() == {"app crashes": {"crash"}, "Money and odour": {"refund", "smell"}}

    shop.database.write(editing.remove, "money and odour")
    shop.updater.regroup()
    assert shop.keywords() == {"app crashes": {"crash"}, "no refund": {"refund"}, "it has a smell": {"smell"}}


def test_a_users_theme_waits_for_its_first_statement(shop):
    add(shop, "Zips", "the zip broke")
    shop.night(crash=2)
    assert shop.sizes() == {"Zips": 0, "app crashes": 2}

    shop.night(zip=1)
    assert shop.sizes()["Zips"] == 1


def test_examples_can_be_added_to_any_theme(shop):
    shop.night(crash=2, login=1)
    add(shop, "app crashes", "the login hangs")

    assert shop.sizes() == {"app crashes": 3}


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (editing.rename, ["app crash", "x"], "Did you mean app crashes?"),
        (editing.rename, ["99999999999999999999", "x"], "lists them"),
        (editing.rename, ["app crashes", "Looks Good"], "already called"),
        (editing.rename, ["app crashes", "2"], "needs a letter"),
        (editing.rename, ["app crashes", "a\x00"], "printable"),
        (editing.merge, [["app crashes", "1"]], "two different"),
        (editing.merge, [["app crashes", "looks good"]], "one kind"),
        (editing.remove, ["app crashes"], "ignore"),
        (editing.add, ["Zips", "complaint", {"zip": b"1"}, 7], "another model"),
    ],
)
def test_a_wrong_edit_is_refused_and_changes_nothing(twin, edit, arguments, message):
    twin.night(crash=2, lovely=2)

    with pytest.raises(ReviewmillError, match=message):
        twin.database.write(edit, *arguments)
    assert twin.sizes() == {"app crashes": 2, "looks good": 2}


def test_the_commands_find_list_and_change_themes(twin):
    db = twin.environment.pop("REVIEWMILL_DB")
    twin.run("run", twin.dump(twin.saying(crash=4, login=3, refund=2, zip=1, smell=1)), "--db", db)
    assert "which has 7 reviews" in twin.run("themes", "--db", db, "merge", "2", "1")
    twin.run("themes", "rename", "1", "[bold]Broken", "--db", db)
    twin.run("themes", "ignore", "no refund", "--db", db)
    assert "has 2 reviews" in twin.run("themes", "add", "Goods", "--like", "a zip", "a smell", "--db", db)

    listed = json.loads(twin.run("themes", "--json", "--db", db))
    assert [(each["name"], each["reviews"], each["origin"], each["ignored"]) for each in listed] == [
        ("[bold]Broken", 7, "found", False),
        ("no refund", 2, "found", True),
        ("Goods", 2, "user", False),
    ]
    assert "[bold]Broken" in twin.run("themes", "--db", db)


def test_workers_have_found_the_themes_when_enqueue_returns(shop, redis_server):
    shop.environment["REVIEWMILL_BROKER"] = redis_server.url
    shop.worker()
    shop.run("enqueue", "--wait", shop.dump(shop.saying(crash=25, login=3)))

    assert shop.sizes() == {"app crashes": 25, "cannot log in": 3}


def test_the_commands_and_the_query_in_the_docs_run(twin):
    twin.night(crash=5, login=4, refund=3, lovely=2, leak=3)
    _, edits = blocks("themes.md", "sh")

    for line in edits.splitlines():
        twin.run(*shlex.split(line)[1:])

    [query] = blocks("themes.md", "sql")
    assert "Worst of all" in [theme for theme, *_ in twin.rows(query)]
