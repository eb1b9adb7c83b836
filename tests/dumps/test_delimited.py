import json

import pytest

from reviewmill.dumps.limits import ROW_LIMIT, TEXT_LIMIT

GOOD = "r1,Fine lid,4\n"


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends_change_nothing(read, separator, line_end):
    content = 'Text@Stars\n"Good, cheap; ""fast"" | light\nand small"@5\nDull@2\n'

    outcome = read(content.replace("@", separator).replace("\n", line_end))

    assert outcome.texts == ['Good, cheap; "fast" | light\nand small', "Dull"]
    assert outcome.column("line") == [2, 4]


@pytest.mark.parametrize(
    "above",
    [
        "Reviews\n\n",
        "Reviews,,\n,,\n",
        "sep=,\n",
        "Product,Lid\nDate,2026-01-01\n\n",
        "Who,What,How\n",
        '"Q1\n',
    ],
)
def test_rows_above_the_header_change_nothing(read, above):
    outcome = read(above + "review_id,text,stars\n" + GOOD + "\n,,\n   \n")

    assert (outcome.ids, outcome.texts, outcome.rejects) == (["r1"], ["Fine lid"], [])


def test_the_headers_of_files_that_were_joined_are_not_reviews(read):
    assert read("\ufefftext,stars\nGood,4\n\ufefftext,stars\nBad,1\n").texts == ["Good", "Bad"]


@pytest.mark.parametrize(
    "bad",
    [
        'r2,"Never closed,3\n',
        'r2,"Waterproof" they said,3\n',
        "r2,Good, cheap,3\n",
        "r2,Good, cheap,\n",
        "r2,Cut o\n",
    ],
)
def test_a_bad_row_is_rejected_alone(read, bad):
    outcome = read(f'review_id,text,stars\n{GOOD}{bad}r3,Plain,2\nr4,"With, a comma",5\n')

    assert outcome.ids == ["r1", "r3", "r4"]
    assert [(reject.line, reject.raw) for reject in outcome.rejects] == [(3, bad.rstrip())]


def test_a_stray_quote_that_meets_another_does_not_merge_rows(read):
    outcome = read('review_id,text,stars\nr1,"Waterproof,3\nr2,Plain,\nr3,It measures 12",5\n')

    assert outcome.texts == ["Plain", 'It measures 12"']
    assert outcome.rejected_lines == [2]


def test_a_ragged_row_of_several_lines_is_one_reject(read):
    outcome = read(f'review_id,text,stars\nr0,"Two\nlines",3,surplus\n{GOOD}')

    assert (outcome.ids, outcome.rejected_lines) == (["r1"], [2])


def test_a_file_cut_off_inside_a_cell_loses_only_that_row(read):
    outcome = read(f'review_id,text,stars\n{GOOD}r2,"It was, in the en')

    assert (outcome.ids, outcome.rejected_lines) == (["r1"], [3])


def test_a_quote_far_into_an_unquoted_tsv_is_text(read):
    lines = [f"r{n}\tPlain\t4\n" for n in range(1500)] + [
        'a\t"Great" lid\t5\n',
        'b\t"Hm\t1\n',
        'c\tIs 9"\t2\n',
    ]

    outcome = read("review_id\ttext\tstars\n" + "".join(lines), "reviews.tsv")

    assert outcome.texts[1500:] == ['"Great" lid', '"Hm', 'Is 9"']


def test_quotes_with_backslashes_are_read(read):
    assert read('text,stars\n"He was \\"busy\\", they said",2\n').texts == ['He was "busy", they said']


def test_a_separator_at_the_end_of_each_row_shifts_nothing(read):
    for content in ("text,stars\nGood,4,\nBad,1,\n", "text,stars,\nGood,4\nBad,1,\n"):
        assert read(content).column("given_stars") == [4, 1]


@pytest.mark.parametrize("name", ["reviews.csv", "reviews.txt"])
@pytest.mark.parametrize("above", ["", "review\n", "# Exported today\nReview\n"])
def test_commas_in_a_single_column_are_text(read, name, above):
    texts = ["Good, cheap", "Slow, but kind", "Feedback", "Loud, dark"]

    assert read(above + "\n".join(texts), name).texts == texts


def test_plain_text_keeps_its_quotes_and_first_line(read):
    texts = ['"Great" they said; no', "[Edit] Works now", "{sigh}"]

    assert read("\n\n".join(texts), "reviews.txt").texts == texts


def test_a_table_with_no_header_keeps_its_first_row(read):
    outcome = read(
        '"2","Cracked","The lid cracked on the first day of use."\n"5","Fine","It does all that I need."\n'
    )

    assert outcome.texts == ["The lid cracked on the first day of use.", "It does all that I need."]
    assert json.loads(outcome.rows[0].extra) == {"column 1": "2", "column 2": "Cracked"}


def test_a_totals_row_is_neither_a_review_nor_a_sign_of_another_scale(read):
    outcome = read(f"review_id,text,stars\n{GOOD}r2,Bad,3\nTotal,,7\n")

    assert (outcome.column("given_stars"), outcome.rejected_lines) == ([4, 3], [4])


def test_a_header_alone_is_a_dump_of_no_rows(read):
    assert read("text,stars\n").dump.total == 0


def test_a_text_at_the_limit_is_read_and_a_longer_one_rejected(read):
    outcome = read(f'review_id,text\nr1,"{"a" * TEXT_LIMIT}"\nr1,{"a" * (TEXT_LIMIT + 1)}\n')

    assert list(map(len, outcome.texts)) == [TEXT_LIMIT]
    assert f"{TEXT_LIMIT:,}" in outcome.rejects[0].reason


def test_a_row_past_the_limit_is_rejected_alone(read):
    outcome = read(f"review_id,text,stars\nr0,{'a' * ROW_LIMIT},1\n{GOOD}")

    assert (outcome.column("line"), outcome.rejected_lines) == ([3], [2])
    assert f"{ROW_LIMIT:,}" in outcome.rejects[0].reason


def test_a_last_column_of_text_may_hold_unquoted_commas(read):
    outcome = read("review_id,text\nr1,Plain\nr2,Good, cheap\nr3,Fine\nr4,Cut,r5,Joined\n")

    assert (outcome.texts, outcome.rejected_lines) == (["Plain", "Good, cheap", "Fine"], [5])


def test_a_row_of_units_under_the_header_is_no_review(read):
    outcome = read(f"review_id,text,stars\n,,-\n{GOOD},,5\n")

    assert (outcome.column("given_stars"), outcome.rejected_lines) == ([4, 5], [2])


@pytest.mark.parametrize("ids", ["", ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(4)) + "\n"])
@pytest.mark.parametrize("question", ["Q1", "Feedback"])
def test_qualtrics_further_headers_are_no_reviews(read, question, ids):
    names = (
        f"StartDate,ResponseId,Finished,{question}\nStart Date,Response ID,Finished,What went wrong today?\n"
    )

    outcome = read(f"{names}{ids}2026-03-01 10:00:00,R_1,True,The lid was cracked\n")

    assert (outcome.texts, outcome.rejects) == (["The lid was cracked"], [])


def test_a_footer_is_rejected_unless_reviews_may_look_like_it(read):
    table = "text,stars,date\n" + "".join(f"Lid {n},4,2026-03-01\n" for n in range(3))
    footer = "Exported by ShopTool,,\nPage 1 of 1,,\n"

    assert read(table + footer).rejected_lines == [5, 6]
    assert read(table + "Unrated,,\nRated,4,\nUnrated too,,\n").rejects == []
    assert read(table + footer, date_column="none").rejects == []

    lines = '{"text": "Lid", "stars": 4, "date": "2026-03-01"}\n' * 3 + '{"text": "Unrated"}\n'
    assert read(lines, "reviews.jsonl").texts[-1] == "Unrated"


@pytest.mark.parametrize("error", ["Internal Server Error", "Error 429: too many requests, try again.\n"])
def test_a_one_line_error_is_no_review(read, refusal, error):
    assert "one line of text" in refusal(error)
    assert read(error, dump_format="text").texts == [error.strip()]
