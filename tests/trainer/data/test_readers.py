import json
from pathlib import Path

import pytest

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.data.corpus import Sources, read_parts
from reviewmill.trainer.data.readers import read_examples, read_splits, read_with_labels
from reviewmill.trainer.data.readers.label_files import digest_of
from reviewmill.trainer.recipe import Recipe

XML = """<sentences><sentence><text>Fish &amp; chips, bad wine</text><aspectTerms>
<aspectTerm term="Fish &amp; chips" polarity="conflict" from="0" to="12"/>
<aspectTerm term="wine" polarity="negative" from="18" to="22"/>
</aspectTerms></sentence><sentence><text>We left.</text></sentence></sentences>"""

TOKENS = """Tokens,Tags,Polarities
"['Good', 'wine', 'list', ',', 'bad', 'food']","[0, 1, 2, 0, 0, 0]","[-1, 2, 2, -1, -1, -1]"
"['Good', 'wine', 'list', ',', 'bad', 'food']","[0, 0, 0, 0, 0, 1]","[-1, -1, -1, -1, -1, 0]"
"""

SST = {
    "datasetSentences.txt": "n\tsentence\n1\tA clichÃ© -LRB- sadly -RRB- .\n2\tFine .\n3\tJoy !\n4\tLost\n",
    "dictionary.txt": "A cliché ( sadly ) .|7\nFine .|8\nJoy !|9\n",
    "sentiment_labels.txt": "phrase ids|sentiment values\n7|0.2\n8|0.61\n9|1\n",
    "datasetSplit.txt": "sentence_index,splitset_label\n1,1\n2,2\n3,3\n4,1\n",
}


def saved(name, content, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(content, encoding=encoding)
    return path


def terms(example):
    return [(example.text[slice(*aspect.span)], aspect.sentiment) for aspect in example.aspects]


def test_xml_keeps_conflicts_and_sentences_with_no_terms():
    first, second = read_examples(saved("a.xml", XML))
    assert terms(first) == [("Fish & chips", None), ("wine", "negative")]
    assert second.aspects == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_sentences_rows_of_tokens_are_joined(encoding):
    [example] = read_examples(saved("a.csv", TOKENS, encoding))
    assert example.text == "Good wine list, bad food"
    assert terms(example) == [("wine list", "positive"), ("food", "negative")]


def test_ssts_own_files_are_joined_cut_and_split(caplog):
    for name, content in SST.items():
        saved(f"sst/{name}", content)

    splits = {name: [(e.text, e.stars) for e in each] for name, each in read_splits(Path("sst")).items()}
    assert splits == {"train": [("A cliché (sadly).", 1)], "test": [("Fine.", 4)], "dev": [("Joy!", 5)]}
    assert read_examples(Path("sst/datasetSentences.txt"))[0].exact_stars == pytest.approx(3.55)
    assert "Left out sentence 4" in caplog.text

    Path("sst/dictionary.txt").unlink()
    with pytest.raises(ReviewmillError, match=r"needs dictionary\.txt"):
        read_examples(Path("sst"))


def test_a_folder_of_trees_never_teaches_its_test_sentences_even_as_phrases():
    saved("trees/train.txt", "(1 (2 (2 Not) (4 (2 very) (3 funny))) (2 .))\n(0 (0 Dull) (2 .))\n")
    saved("trees/test.txt", "(4 (2 Very) (3 funny))\n(0 (0 dull) (2 !))\n")
    saved("trees/dev.txt", "(3 (2 A) (3 treat))\n")

    sentences, phrases = read_parts(Recipe(phrase_epochs=1), Sources([Path("trees")]))
    assert [(e.text, e.stars) for e in sentences.train] == [("Not very funny.", 2)]
    assert ([e.text for e in sentences.dev], sentences.leaked) == (["A treat"], 1)
    assert {e.text for e in phrases.train} == {"Not", "very", "funny", ".", "Not very funny"}


def test_a_dump_gives_ratings_or_else_labels(caplog):
    ratings = read_examples(saved("a.csv", "review_id,text,rating,date\n1,Good,4.5,03/04/2026\n1,Bad,1,\n"))
    assert [(e.stars, e.exact_stars) for e in ratings] == [(5, 4.5), (1, 1)]

    labels = read_examples(saved("b.csv", "message,Sentiment\nGood,Positive\nHm,mixed\n"))
    assert [(e.stars, e.sentiment) for e in labels] == [(None, "positive"), (None, None)]
    assert "1 texts of b.csv have no rating or label" in caplog.text


def test_numbers_as_labels_are_not_guessed_at():
    with pytest.raises(ReviewmillError, match="--rating-column"):
        read_examples(saved("a.csv", "text,label\nGood,1\nBad,0\n"), label_column="label")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.xml",
            XML.replace('from="18"', 'from="17"').replace('"22"', '"21"'),
            "sentence 1 .* holds ' win'",
        ),
        ("a.xml", XML[:-5], "not well-formed"),
        ("a.jsonl", '{"text": "Hi", "aspects": [{"start": 0, "end": 9}]}', "line 1 .* marks no words"),
        ("a.jsonl", '{"text": "Hi", "aspects": []}\n[1]', "line 2"),
        ("a.csv", TOKENS.replace("0, 0, 1]", "0, 1]"), "line 3 .* 6 tokens, 5 tags"),
        ("a.txt", "(1 (2 a) (2 b))\n(1 (2 a) (2 b)\n", "line 2 is not one tree"),
    ],
)
def test_a_fault_is_reported_with_its_place(name, content, message):
    with pytest.raises(ReviewmillError, match=message):
        read_examples(saved(name, content))


def test_span_labels_may_be_typed_loosely(tmp_path):
    path = tmp_path / "a.jsonl"
    aspect = '{"start": 0, "end": 2, "polarity": " Negative", "chance": null}'
    path.write_text(f'{{"text": "Hi", "stars": "2", "aspects": [{aspect}]}}')

    [example] = read_examples(path)

    assert (example.stars, example.aspects[0].sentiment, example.aspects[0].probability) == (2, "negative", 1)


def test_a_label_file_may_mark_the_aspects_of_passages():
    review = {"text": "We came at noon. The soup was cold."}
    Path("reviews.jsonl").write_text(json.dumps(review))
    passage = {"passage": [17, 35], "aspects": [[4, 8, "negative"]]}
    Path("labels.jsonl").write_text(json.dumps([digest_of(review), passage]))

    [example] = read_with_labels(Path("reviews.jsonl"), Path("labels.jsonl"))
    assert [(example.text[slice(*each.span)], each.sentiment) for each in example.aspects] == [
        ("soup", "negative")
    ]
