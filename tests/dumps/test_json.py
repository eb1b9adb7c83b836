import json

import pandas as pd
import pytest

from reviewmill.dumps.limits import ROW_LIMIT

RECORDS = [{"review_id": "r1", "text": "Good", "stars": 5}, {"review_id": "r2", "text": "Bad", "stars": 1}]
A, B = map(json.dumps, RECORDS)
MANY = [{"review_id": f"r{n}", "text": f"Review {n} " + "of a lid " * 80, "stars": 3} for n in range(2500)]


@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"{A}{B}",
        f"{A},\n{B},\n",
        f"[\n{A},\n{B}\n]\n",
        f"[{A}]\n[{B}]\n",
        f"[[{A}], [{B}]]",
        f'{{"message": "All went well", "data": {{"anything": [{A}, {B}]}}}}',
        f'{{"page": 1, "reviews": [{A}]}}\n{{"page": 2, "reviews": [{B}]}}\n{{"page": 3, "reviews": []}}\n',
        f'{{"B001": [{A}], "B002": [{B}]}}',
        f'{{"r1": {A}, "r2": {B}}}',
        *(pd.DataFrame(RECORDS).to_json(orient=orient) for orient in ("columns", "index", "table")),
        json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    ],
)
@pytest.mark.parametrize("name", ["reviews.json", "download"])
def test_the_records_are_found_however_they_are_arranged(read, content, name):
    outcome = read(content, name)

    assert [(row.review_id, row.text, row.given_stars) for row in outcome.rows] == [
        ("r1", "Good", 5),
        ("r2", "Bad", 1),
    ]
    assert not outcome.rejects


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        MANY,
        {"asin": "p1", "result": {"page": 1, "reviews": MANY}, "next": None},
        {"whatever": MANY},
        {"users": [{"login": "a" * 900}] * 1500, "reviews": MANY},
        {"reviews": {record["review_id"]: record for record in MANY}},
        [{"sku": "p1", "reviews": MANY[:2000]}, {"sku": "p2", "reviews": MANY[2000:]}],
    ],
    ids=["list", "nested", "any key", "beside another list", "by id", "by product"],
)
def test_a_document_too_large_to_decode_whole_gives_the_same_rows(read, document, indent):
    outcome = read(json.dumps(document, indent=indent), "reviews.json")

    assert outcome.texts == [record["text"].strip() for record in MANY]
    assert not outcome.rejects


def test_bare_texts_are_reviews(read):
    assert read('["Good", "Bad"]', "reviews.json").texts == ["Good", "Bad"]
    assert read('{"reviews": ["Good", "Bad"]}', "reviews.json").texts == ["Good", "Bad"]


def test_a_review_that_lists_other_things_is_still_one_review(read):
    others = {"comments": [{"text": "Agreed"}], "similar_reviews": [], "items": [{"sku": 1}]}

    outcome = read(json.dumps([{"text": "Good", **others}, {"stars": 4, **others}]), "reviews.json")

    assert outcome.texts == ["Good", ""]
    assert json.loads(outcome.rows[0].extra) == others


def test_the_key_can_be_named(read):
    content = json.dumps({"reviews": RECORDS[:1], "flagged": RECORDS[1:]})

    assert read(content, "reviews.json", records="flagged").ids == ["r2"]


@pytest.mark.parametrize(
    "bad", ['{"review_id": "r9", "text": "Cut o', "42", '"words"', "[1, 2]", "oops", "{}"]
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_bad_line_is_rejected_alone(read, bad, place):
    lines = [A, B]
    lines.insert(place, bad)

    outcome = read("\n".join(lines), "reviews.jsonl")

    assert outcome.ids == ["r1", "r2"]
    assert [(reject.line, reject.raw) for reject in outcome.rejects] == [(place + 1, bad)]


@pytest.mark.parametrize("before", [0, 2500])
def test_a_damaged_document_is_refused_with_its_line(refusal, before):
    content = json.dumps({"reviews": [*MANY[:before], {"text": "STRAY"}, *RECORDS]}, indent=1)

    assert f"line {4 + 5 * before}" in refusal(content.replace("STRAY", 'a 9" lid'), "reviews.json")


@pytest.mark.parametrize("kept", [len(A) + 1, len(A) + 3, len(A) + 30])
def test_a_cut_off_list_is_never_a_short_success(refusal, kept):
    assert "cut off" in refusal(f"[{A}, {B}]"[:kept], "reviews.json")


def test_a_text_under_another_key_is_not_taken_for_a_bare_rating(read):
    outcome = read(
        f'{A}\n{{"review_id": "r2", "body": "Bad", "stars": 1}}\n'.replace(A, f"{A}\n" * 500), "a.jsonl"
    )

    assert "body" in outcome.rejects[0].reason


def test_values_that_postgresql_refuses_are_cleaned(read):
    line = '{"review_id": 123456789012345678901234, "text": "a\\u0000b \\ud83d", '
    line += '"n": NaN, "k\\u0000": ["\\udc00"]}'

    (row,) = read(line, "reviews.jsonl").rows

    assert (row.review_id, row.text) == ("123456789012345678901234", "ab \ufffd")
    assert json.loads(row.extra) == {"n": None, "k": ["\ufffd"]}


@pytest.mark.parametrize("depth", [150, 100_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_nesting_past_the_limit_is_rejected(read, depth, opening, closing):
    outcome = read(f'{A}\n{{"text": "Deep", "a": {opening * depth}1{closing * depth}}}\n{B}', "reviews.jsonl")

    assert outcome.ids == ["r1", "r2"]
    assert "nested deeper" in outcome.rejects[0].reason


def test_documents_past_a_limit_are_refused(refusal):
    assert "nested deeper" in refusal("[" * 100_000, "reviews.json")
    assert f"{ROW_LIMIT:,}" in refusal(f'[{{"text": "{"a" * (ROW_LIMIT + 200_000)}"}}]', "reviews.json")


def test_rows_with_no_column_names_are_refused(refusal):
    assert "no names" in refusal('[["r1", "Good", 5]]', "reviews.json")


def test_a_file_that_is_not_json_at_all_is_refused(refusal):
    assert "line 1" in refusal("<html>Service unavailable</html>", "reviews.json")


@pytest.mark.parametrize(
    ("document", "lists"),
    [
        ({"good_reviews": RECORDS[:1], "bad_reviews": RECORDS[1:]}, "'bad_reviews', 'good_reviews'"),
        ({"questions": [{"text": "Is it red?"}], "opinions": RECORDS}, "'opinions', 'questions'"),
    ],
)
def test_lists_that_leave_doubt_are_refused_by_name(read, refusal, document, lists):
    message = refusal(json.dumps(document), "reviews.json")

    assert lists in message
    assert "--records" in message
    assert "Bad" in read(json.dumps(document), "reviews.json", records="*").texts


@pytest.mark.parametrize("copies", [1, 1250])
def test_the_key_that_reviews_stand_under_is_their_product(read, copies):
    document = {"blue-kettle": MANY[:copies], "lamp": MANY[copies : 2 * copies]}

    products = read(json.dumps(document), "reviews.json").column("product_id")

    assert products == ["blue-kettle"] * copies + ["lamp"] * copies


@pytest.mark.parametrize(
    "page",
    [
        [],
        {},
        {"reviews": [], "note": "All rights held by Example Ltd. and others."},
        {"data": [], "links": {"self": "https://example.com"}},
        {"Results": [], "Errors": [], "HasErrors": False},
    ],
)
def test_an_empty_page_holds_no_reviews(read, page):
    assert read(json.dumps(page), "page.json").dump.total == 0


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 403, "message": "The key that you gave has expired."}},
        {"errors": [{"status": "401", "title": "No access", "detail": "The key that you gave has expired."}]},
        {"Results": [], "HasErrors": True, "Errors": [{"Message": "The key that you gave has expired."}]},
    ],
)
def test_an_error_is_refused_alone_and_rejected_among_pages(read, refusal, body):
    assert "API's error" in (message := refusal(json.dumps(body), "page.json"))
    assert "has expired" in message

    outcome = read(f'{{"reviews": [{A}]}}\n{json.dumps(body)}\n', "pages.jsonl")
    assert (outcome.ids, outcome.rejected_lines) == (["r1"], [2])


@pytest.mark.parametrize(
    "body", [{"message": "You may not see this page."}, {"rights": "Held by us and no one else."}]
)
def test_a_lone_sentence_is_no_review(refusal, body):
    assert "no list of reviews" in refusal(json.dumps(body), "page.json")


def test_a_lone_review_is_not_taken_for_a_page(read):
    review = {"text": "Good", "stars": 4, "items": [], "comments": [{"text": "Agreed"}]}

    assert read(json.dumps(review), "review.json").texts == ["Good"]


def test_what_else_an_empty_page_lists_is_no_review(read):
    products = [{"name": "A lid for all of your jars", "score": 4.5}]

    assert read(json.dumps({"response": {"products": products, "reviews": []}}), "page.json").dump.total == 0


def test_a_page_unlike_the_others_is_not_dropped_in_silence(read):
    outcome = read(f'{{"reviews": [{A}]}}{{"data": [{B}]}}', "pages.json")

    assert (outcome.ids, ["r2" in reject.raw for reject in outcome.rejects]) == (["r1"], [True])


@pytest.mark.parametrize("flag", [{"success": False}, {"ok": False}, {"status": "error"}])
def test_a_failure_with_a_comment_is_no_review(refusal, flag):
    assert "has expired" in refusal(json.dumps(flag | {"comment": "The key has expired"}), "page.json")
