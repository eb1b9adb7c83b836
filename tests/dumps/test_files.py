"""Encodings, archives, folders and standard input."""

import bz2
import gzip
import hashlib
import io
import lzma
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile

import pytest

from reviewmill.dumps import files_at, open_dump, open_dumps
from reviewmill.errors import ReviewmillError
from reviewmill.settings.dumps import DumpSettings

ACCENTED = "The crème brûlée wasn’t worth €9"
CONTENT = b"text,stars\n" + b"".join(b"Review %d,4\n" % number for number in range(300))


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(*contents):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for number, content in enumerate(contents):
            member = tarfile.TarInfo(f"./export/{number}.csv")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


PACKERS = {
    "csv.gz": gzip.compress,
    "csv": gzip.compress,
    "csv.bz2": bz2.compress,
    "csv.xz": lzma.compress,
    "tgz": tarred,
    "zip": lambda content: zipped({"a/reviews.csv.gz": gzip.compress(content), "__MACOSX/._a": b"\0"}),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("plain_rows", [0, 300])
def test_an_encoding_is_found_wherever_its_first_accent_is(read, encoding, plain_rows):
    content = "text,stars\n" + f"{'Plain ' * 200},4\n" * plain_rows + f"{ACCENTED},2\n"

    assert read(content.encode(encoding)).texts[-1] == ACCENTED


@pytest.mark.parametrize(
    "text", ["é", "👍", "很好用的产品" * 9, "Очень хороший товар" * 3, "a\u00a0b", "ß\0"]
)
def test_short_stretches_of_utf8_are_not_garbled(read, text):
    assert read(f"text,stars\n{text},4").texts == [text.replace("\0", "")]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Отличный товар, всем рекомендую"),
        ("cp932", "とても良い商品です。おすすめします"),
        ("cp949", "배송이 빠르고 품질이 좋아요"),
        ("gb18030", "这个电池不耐用，很失望"),
        ("cp1252", "The café was lovely"),
        ("cp1252", "Only £5"),
        ("cp1252", "It’s ½ off"),
    ],
)
def test_a_file_in_a_windows_code_page_is_not_garbled(read, encoding, text):
    for rows in (1, 1000):
        assert read(("text\tstars\n" + f"{text}\t4\n" * rows).encode(encoding)).texts == [text] * rows


def test_another_encoding_can_be_named(read):
    assert read("text\nΠολύ καλό\n".encode("cp1253"), encoding="cp1253").texts == ["Πολύ καλό"]


@pytest.mark.parametrize(
    ("encoding", "text", "stray"),
    [("utf-8", ACCENTED, b"\xe9 "), ("cp1252", ACCENTED, b"\x9d"), ("cp1251", "Отличный товар", b"\x98")],
)
def test_an_undefined_byte_costs_only_its_row(read, encoding, text, stray):
    rows = f"{text}\n".encode(encoding) * 3

    outcome = read(b"text\n" + rows + b"Odd " + stray + b"\n" + rows)

    assert (outcome.texts, outcome.rejected_lines) == ([text] * 6, [5])
    assert "--encoding" in outcome.rejects[0].reason


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n", "empty"),
        (b"SQLite format 3\0" + bytes(99), "SQLite database"),
        (b"<?xml version='1.0'?><reviews/>", "XML"),
        (b"<!DOCTYPE html><title>Sign in</title>", "web page"),
        ("text,stars\nGood,4\n".encode("utf-16-le"), "--encoding"),
        (bytes(range(256)) * 4, "--encoding"),
    ],
)
def test_a_file_of_another_kind_is_refused(refusal, content, cause):
    assert cause in refusal(content)


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file_gives_the_same_rows(read, suffix):
    assert read(PACKERS[suffix](CONTENT), f"packed.{suffix}").rows == read(CONTENT).rows


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("share", [0.5, 0.99])
def test_a_truncated_archive_is_refused(refusal, suffix, share):
    packed = PACKERS[suffix](CONTENT)

    assert "truncated" in refusal(packed[: int(len(packed) * share)], f"packed.{suffix}")


def test_packing_past_the_limit_is_refused(refusal):
    content = CONTENT
    for _ in range(5):
        content = gzip.compress(content)

    assert "packed more than" in refusal(content)


def test_a_folder_gives_its_dumps_in_order_and_says_what_it_passed_over(tmp_path, caplog):
    files = {"day-10.csv": "text\nTen", "day-9.csv": "text\nNine", "old/a.jsonl": '{"text": "Old"}'}
    files |= {
        "README.txt": "About these",
        ".hidden.csv": "text\nNo",
        "logo.png": "x",
        "prices.csv": "sku,usd\na,9",
    }
    (tmp_path / "old").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)

    texts = [row.text for dump in open_dumps([tmp_path]) for row in dump.rows()]

    assert texts == ["Nine", "Ten", "Old"]
    assert ["logo.png" in caplog.messages[0], "prices.csv" in caplog.messages[1]] == [True, True]


def test_one_file_settles_the_date_order_for_the_next(tmp_path):
    (tmp_path / "a.zip").write_bytes(
        zipped({"1.csv": "text,date\nGood,31/03/2026", "2.csv": "text,date\nBad,01/04/2026"})
    )

    assert [row.reviewed_at.month for dump in open_dumps([tmp_path / "a.zip"]) for row in dump.rows()] == [
        3,
        4,
    ]


@pytest.mark.parametrize(("name", "cause"), [(".", "holds no dumps"), ("missing.csv", "no file or folder")])
def test_a_path_with_nothing_to_read_is_refused(tmp_path, name, cause):
    with pytest.raises(ReviewmillError, match=cause):
        list(open_dumps([tmp_path / name]))


def test_a_file_that_grows_while_it_is_read_is_refused(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_bytes(CONTENT)
    (dump,) = open_dumps([path])
    path.write_bytes(CONTENT + b"Late,1\n")

    with pytest.raises(ReviewmillError, match="changed while"):
        list(dump)


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_a_pipe_is_read_without_the_slow_imports(path):
    script = (
        "import sys; from reviewmill.dumps import open_dumps;"
        f"print(*[len(list(dump)) for dump in open_dumps([{path!r}])]);"
        "print(*{'pandas', 'pyarrow'} & set(sys.modules))"
    )

    done = subprocess.run([sys.executable, "-c", script], input=gzip.compress(CONTENT), capture_output=True)

    assert (done.stdout.strip(), done.stderr) == (b"300", b"")


def test_each_file_of_a_folder_fails_alone_and_is_known_before_it_is_parsed(tmp_path):
    days = [
        CONTENT,
        gzip.compress(CONTENT)[:-30],
        b"text,date\nGood,03/04/2026\n",
        zipped({"a.csv": CONTENT}),
    ]
    for number, content in enumerate(days):
        (tmp_path / f"day-{number}.csv").write_bytes(content)

    first, cut, ambiguous, last = files_at(tmp_path, None)

    assert (first.digest, first.size) == (hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))
    assert (last.digest, last.listed, last.named) == (first.digest, True, False)
    for file, cause in [(cut, "truncated"), (ambiguous, "--date-order")]:
        with pytest.raises(ReviewmillError, match=cause):
            open_dump(file, DumpSettings())
    assert open_dump(last, DumpSettings()).total == 300


def test_a_compressed_archive_is_unpacked_once_for_all_its_dumps(tmp_path, monkeypatch):
    def openings(count):
        (tmp_path / "a.tgz").write_bytes(tarred(*[b"text\nGood\n"] * count))
        opened.clear()
        assert sum(len(list(dump)) for dump in open_dumps([tmp_path / "a.tgz"])) == count
        return len(opened)

    opened, start = [], gzip.GzipFile.__init__
    monkeypatch.setattr(
        gzip.GzipFile, "__init__", lambda *given, **more: opened.append(start(*given, **more))
    )

    assert openings(200) == openings(2)


def test_many_huge_rows_are_never_held_together(tmp_path):
    huge = gzip.compress(b"Good," + b"a" * 2_000_000 + b"\n")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"text,note\nFine lid,x\n") + huge * 60)

    tracemalloc.start()
    count = sum(1 for dump in open_dumps([tmp_path / "a.csv.gz"]) for _ in dump)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert count == 61
    assert peak < 90_000_000
