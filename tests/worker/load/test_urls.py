"""A URL is read like a file, and a prefix like a folder, fetching only what has changed."""

import gzip
import io
import os
import sys
import tempfile
import zipfile

import pytest

from reviewmill.dumps.urls import mark_of, without_secrets
from reviewmill.errors import ReviewmillError
from reviewmill.worker.forgetting import forget_load, forget_source
from tests.servers import free_port
from tests.worker.ledger import as_csv, counts, rows_numbered
from tests.worker.load import remotes
from tests.worker.load.remotes import LOGIN


def day(number, text=None):
    return as_csv([{"review_id": f"r{number}", "text": text or f"Day {number}"}])


@pytest.fixture(autouse=True)
def _on_loopback(monkeypatch, tmp_path):
    remotes.keep_to_loopback(monkeypatch, tmp_path)


@pytest.fixture
def ledger(laptop_ledger):
    """Which never holds a secret."""
    yield laptop_ledger
    for file in laptop_ledger.folder.glob("reviews.db*"):
        assert b"s3cr" not in file.read_bytes()


@pytest.fixture(params=[remotes.web, remotes.sftp, remotes.s3])
def remote(request, tmp_path, monkeypatch):
    with request.param(tmp_path / "served", monkeypatch) as remote:
        yield remote


@pytest.fixture
def web(tmp_path, monkeypatch):
    with remotes.web(tmp_path / "served", monkeypatch) as web:
        yield web


def test_a_prefix_is_a_folder_whose_objects_are_fetched_only_when_they_change(ledger, remote):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as packed:
        packed.writestr("a.csv", day(3))
        packed.writestr("b.csv", day(4))
    remote.put("in/day-9.csv", day(1, "Before"))
    remote.put("in/day-10.csv.gz", gzip.compress(day(1, "After").encode()))
    remote.put("in/old ones/more.zip", archive.getvalue())
    remote.put("in/logo.png", b"\x89PNG")
    remote.put("in/.partial.csv", day(5))
    remote.put("inbox/other.csv", day(6))

    assert ledger.take(f"{remote.url}/in/").refusals == {}
    assert ledger.texts() == {"r1": "After", "r3": "Day 3", "r4": "Day 4"}
    assert remote.fetched() == ["day-9.csv", "day-10.csv.gz", "logo.png", "more.zip"]
    assert ledger.column("SELECT file FROM load_progress")[0].endswith("/in/day-9.csv")

    assert ledger.take(f"{remote.url}/in/").finished == [1, 2, 3, 4]
    assert ledger.take(f"{remote.url}/in/day-*").finished == [1, 2]
    assert ledger.take(f"{remote.url}/*/**/*.zip").finished == [3, 4]
    assert ledger.take(f"{remote.url}/in/day-9.csv").finished == [1]
    assert remote.fetched() == []

    remote.put("in/day-9.csv", day(1, "Edited"))  # Of the same size.
    assert [counts(load) for load in ledger.take(f"{remote.url}/in/").loaded] == [(0, 1, 0)]
    assert remote.fetched() == ["day-9.csv"]

    [refusal] = ledger.take(f"{remote.url}/in/absent.csv").refusals.values()
    assert "/in/absent.csv" in refusal
    assert "s3cr" not in refusal


def test_a_cut_download_stores_nothing_and_then_takes_its_turn(ledger, web, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    web.put("1.csv", as_csv(rows_numbered(50)))
    web.put("2.csv", as_csv(rows_numbered(1, "Edited")))
    web.cuts = "1.csv"

    [refusal] = ledger.take(f"{web.url}/*.csv").refusals.values()
    assert "1.csv cannot be read: the download was cut off" in refusal
    assert ledger.texts() == {"1": "Edited 1"}

    web.cuts = None
    ledger.take(f"{web.url}/*.csv", on_progress=lambda *_: scratch.rmdir() or scratch.mkdir())
    assert (len(ledger.texts()), ledger.texts()["1"]) == (50, "Edited 1")
    assert "Refused" not in ledger.command("status")

    web.fetched()
    assert ledger.take(f"{web.url}/*.csv").loaded == web.fetched() == []


def test_a_signed_url_is_the_same_object_every_night_and_another_page_is_not(ledger, web):
    web.put("export.csv", day(1))
    web.answers_head, web.tag = False, '"one"'
    url = web.url.replace(LOGIN, "") + "/export.csv"

    assert ledger.load_file(f"{url}?se=monday&sig=s3cr%2Fone").file == url
    assert ledger.take(f"{url}?se=tuesday&sig=s3cr%2Ftwo").unchanged == [url]
    assert web.fetched() == ["export.csv"]

    pages = [ledger.load_file(f"{url}?shop=s3cr{page}&sig=s3cr") for page in (1, 2)]
    assert len({url, *(page.file for page in pages)}) == 3
    assert ledger.take(f"{url}?sig=s3cr3&shop=s3cr1").finished == [pages[0].id]


def test_a_parameter_that_chooses_reviews_is_not_taken_for_part_of_a_signature():
    assert all(mark_of([(name, "7")]) for name in ("sku", "skip", "author", "author_id", "shop"))
    assert not mark_of((name, "7") for name in ("skoid", "sktid", "ske", "Authorization", "oauth_nonce"))


def test_an_older_file_in_the_place_of_a_newer_one_is_fetched(ledger, web):
    web.answers_head = False
    web.put("a.csv", day(1))
    ledger.take(url := f"{web.url}/a.csv")
    assert ledger.take(url).unchanged

    web.put("a.csv", day(2))
    os.utime(web.folder / "a.csv", (1e9, 1e9))
    assert counts(ledger.load_file(url)) == (1, 0, 0)


def test_a_named_url_is_loaded_again_for_other_options_or_once_forgotten(ledger, web):
    web.put("a.csv", "review_id,text,stars\n1,Fine,4\n")
    url = f"{web.url}/a.csv"
    ledger.load_file(url)

    ledger.load_file(url, rating_scale=10)
    assert ledger.reviews()["1"]["given_stars"] == 2
    assert ledger.take(url).loaded == ledger.take(url, rating_scale=10).loaded == []

    forget_load(ledger.database, ledger.load_file(url, allow_edits=True).id, 10)
    assert ledger.take(f"{web.url}/").forgotten
    assert ledger.take(url).loaded
    forget_source(ledger.database, "default")
    assert counts(ledger.load_file(url)) == (1, 0, 0)


def test_what_held_no_reviews_is_fetched_again_for_an_option_that_may_find_some(ledger, web):
    web.put("a.csv", day(1))
    web.put("b.csv", "code,size\nok,3\n")
    ledger.take(f"{web.url}/")
    web.fetched()

    assert len(ledger.take(f"{web.url}/", text_column="code").loaded) == 1
    assert web.fetched() == ["b.csv"]


def test_one_object_is_fetched_to_learn_an_option_when_none_is_new(ledger, web):
    for number in (1, 2, 3):
        web.put(f"{number}.csv", f"review_id,text,stars\n{number},Fine,4\n")
        ledger.take(f"{web.url}/")
        ledger.take(f"{web.url}/", rating_scale=10 if number == 2 else None)

    assert web.fetched() == ["1.csv", "2.csv", "2.csv", "3.csv"]
    assert [review["given_stars"] for _, review in sorted(ledger.reviews().items())] == [4, 4, 2]


def test_a_dry_run_leaves_the_object_to_be_loaded(ledger, web):
    ledger.load(day(1))
    web.put("a.csv", day(2))

    assert "Day 2" in ledger.command("run", f"{web.url}/", "--dry-run")
    assert ledger.rows("SELECT * FROM mill_objects") == []
    assert counts(ledger.load_file(f"{web.url}/")) == (1, 0, 0)


def test_an_sftp_server_must_be_known_and_its_links_are_followed(ledger, tmp_path, monkeypatch):
    with remotes.sftp(tmp_path / "served", monkeypatch) as remote:
        remote.put("store/a.csv", day(1))
        (remote.folder / "in").mkdir()
        (remote.folder / "in" / "latest.csv").symlink_to("../store/a.csv")
        assert ledger.load_file(f"{remote.url}/~/in").file.endswith("/~/in/latest.csv")

        with pytest.raises(ReviewmillError, match="Permission denied"):
            ledger.load_file(remote.url.replace("pass@", "wrong@"))
        (tmp_path / ".ssh" / "known_hosts").unlink()
        with pytest.raises(ReviewmillError, match="ssh-keyscan"):
            ledger.load_file(f"{remote.url}/in")


def test_no_failure_shows_a_secret(laptop, web):
    closed = f"127.0.0.1:{free_port()}"
    web.redirect = "/again/?sig=s3cr"
    urls = [
        f"{web.url}/a.csv?token=s3cr",
        f"{web.url}/",
        f"http://feed:s3cr@{closed}/a.csv?sig=s3cr",
        f"http://s3cr@{closed}/",
        f"http://{closed}/s3cr@{closed}/a.csv",  # The user is 127.0.0.1, and the password has a slash.
        "http://feed:s3cr@127.0.0.1:port/a.csv?sig=s3cr",
        f"http:/feed:s3cr@{closed}/a.csv?sig=s3cr",
        f"feed:s3cr@{closed}:a.csv",
        f"sftp://feed:s3cr@{closed}/a.csv",
        f"postgresql://feed:s3cr@{closed}/shop",
    ]

    output = laptop.run("run", *urls, status=1)

    assert "s3cr" not in output
    assert len(output.splitlines()) == len(urls)


def test_secrets_are_taken_out_of_what_a_library_says(monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", "sv-1234567")
    said = "403, url='https://a:b@host/x.csv?se=1&sig=2', header sv-1234567, login no, PWD=3"

    assert without_secrets(said, ["no", "o"]) == "403, url='https://host/x.csv', header ***, login ***, "


@pytest.mark.parametrize(
    ("scheme", "library", "extra"),
    [("s3", "s3fs", "s3"), ("gs", "gcsfs", "gcs"), ("abfss", "adlfs", "azure"), ("sftp", "sshfs", "sftp")],
)
def test_a_missing_extra_is_named(ledger, monkeypatch, scheme, library, extra):
    monkeypatch.setitem(sys.modules, library, None)

    with pytest.raises(ReviewmillError, match=rf"pip install '.\[{extra}\]'"):
        ledger.load_file(f"{scheme}://127.0.0.1/a.csv")


def test_a_local_glob_is_a_folder_and_imports_no_fsspec(laptop):
    laptop.dump({"1": "Fine"}, "day-1.csv")

    assert "fsspec" not in laptop.run("run", "day-*.csv", PYTHONPROFILEIMPORTTIME="1")
    assert "Passed over 1 dump" in laptop.run("run", "day-*.csv", "--dry-run")
