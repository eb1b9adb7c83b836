"""Makes the table that gives the `topics` analyzer the nearest English words to those of other languages.

    python scripts/topic_translations.py --out plugins/topics/translations.npz en=A.jsonl.gz de=B.jsonl.gz ...

The reviews say which words are common enough to be in the table. Those that have a `pair` are translations
of one another, and their terms give translations outright, as `topic_glossary.csv` does.
Make `vectors.npz` first.
"""

import argparse
import csv
import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from simplemma.strategies.dictionaries import LOW_MEMORY_DICTIONARY_FACTORY as DICTIONARIES
from topic_vectors import REVIEWS_PER_FILE, embed
from transformers import AutoTokenizer

from reviewmill.plugins.aspect_names import aspect_name, content_words
from reviewmill.plugins.topics.vectors import bundled_vectors, packed

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
WORDS = 9000
ENGLISH_WORDS = 12_000
NEAREST = 3
CROWD = 10

# An article makes the model read a word as a noun of that language: "pan" is a pot, and "el pan" is bread.
ARTICLES = {"de": "die", "en": "the", "es": "el", "fr": "le", "it": "il", "nl": "de", "pt": "o"}
SCRIPTS = {
    "ja": ("[一-鿿々]{1,4}|[ァ-ヺー]{2,}", "cp932"),
    "zh": ("[一-鿿]{1,4}", "gb2312"),
    "ko": ("[가-힣]+", "cp949"),
}
WORD = re.compile(r"[^\W\d_]{2,}")


def vocabulary(language: str, files: Sequence[Path], pieces: Sequence[str], size: int) -> list[str]:
    """The words that reviewers use most, and then the commonest of the model's own."""
    uses: Counter[str] = Counter()
    for file in files:
        for review in read(file):
            uses.update(set(words_of(review, language)))

    if language in SCRIPTS:
        pattern, encoding = SCRIPTS[language]
        bare = [piece.removeprefix("▁") for piece in pieces]
        own = [
            each
            for each in bare
            if re.fullmatch(pattern, each) and each.encode(encoding, "ignore").decode(encoding) == each
        ]
    else:
        known = DICTIONARIES.get_dictionary(language)
        whole = [piece[1:] for piece in pieces if piece[0] == "▁" and WORD.fullmatch(piece[1:])]
        own = [each for each in whole if len(each) > 3 and each in known]

    used = [word for word, count in uses.most_common() if count > 1]
    names = (word for each in (*used, *own) for word in content_words(aspect_name(each, language), language))
    return sorted(islice(dict.fromkeys(names), size))


def read(file: Path) -> list[dict]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, islice(lines, REVIEWS_PER_FILE)))


def lone_terms(files: Sequence[Path], language: str) -> dict[str, str]:
    """For each pair of translations that has one term, its name."""
    reviews = (review for file in files for review in read(file) if "pair" in review)
    return {
        review["pair"]: aspect_name(review["text"][term["start"] : term["end"]], language)
        for review in reviews
        if len(review["aspects"]) == 1
        for term in review["aspects"]
    }


def paired(own: dict[str, str], english: dict[str, str]) -> dict[str, str]:
    """The names that were translated the same way twice or more, and more often than not."""
    renderings: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in sorted(own.keys() & english.keys()):
        renderings[own[pair]][english[pair]] += 1

    best = {name: (*counts.most_common(1)[0], counts.total()) for name, counts in renderings.items()}
    return {name: usual for name, (usual, count, total) in best.items() if count > max(1, total / 2)}


def glossed(language: str) -> dict[str, str]:
    with Path(__file__).with_name("topic_glossary.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    cells = ((row.get(language, ""), row["en"]) for row in rows)
    return {
        aspect_name(term, language): english for cell, english in cells if cell for term in cell.split("/")
    }


def words_of(review: dict, language: str) -> list[str]:
    """Where spaces do not show the words, the terms that are marked in the text do."""
    if language not in SCRIPTS:
        return WORD.findall(review["text"].lower())
    terms = " ".join(review["text"][each["start"] : each["end"]] for each in review.get("aspects", ()))
    return re.findall(SCRIPTS[language][0], terms if "aspects" in review else review["text"])


def meanings(words: Sequence[str], language: str) -> torch.Tensor:
    """Centred, which takes out what all the words of a language have in common."""
    spelt = [word.capitalize() if language == "de" else word for word in words]
    vectors = torch.from_numpy(
        embed([f"{ARTICLES.get(language, '')} {word}".strip() for word in spelt], MODEL)
    )
    return torch.nn.functional.normalize(vectors - vectors.mean(0))


def nearest(words: torch.Tensor, english: torch.Tensor) -> NDArray[np.int64]:
    """By cross-domain similarity local scaling, so that a vague word is not the neighbour of all."""
    cosines = words @ english.T
    crowding = cosines.topk(CROWD, dim=0).values.mean(0)
    return cosines.mul_(2).sub_(crowding).topk(NEAREST).indices.numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description="Make the translations of the topics analyzer.")
    parser.add_argument("reviews", nargs="+", help="LANGUAGE=FILE, of gzipped JSON lines with a text field")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()

    files = defaultdict(list)
    for language, _, file in (each.partition("=") for each in arguments.reviews):
        files[language].append(Path(file))

    numbered = AutoTokenizer.from_pretrained(MODEL).get_vocab()
    pieces = sorted(numbered, key=numbered.__getitem__)
    rows = bundled_vectors().rows
    english_terms = lone_terms(files["en"], "en")
    english = [word for word in vocabulary("en", files.pop("en"), pieces, ENGLISH_WORDS) if word in rows]
    targets, english_rows = meanings(english, "en"), np.array([rows[word] for word in english], np.uint16)

    table = {}
    for language in sorted(files):
        words = vocabulary(language, files[language], pieces, WORDS)
        entries = dict(zip(words, english_rows[nearest(meanings(words, language), targets)], strict=True))

        given = paired(lone_terms(files[language], language), english_terms) | glossed(language)
        for name, translation in given.items():
            parts = content_words(translation)
            if len(parts) <= NEAREST and all(part in rows for part in parts):
                entries[name] = np.resize([rows[part] for part in reversed(parts)], NEAREST)

        table[f"{language}_words"] = packed(list(entries))
        table[f"{language}_rows"] = np.array(list(entries.values()), np.uint16)
        print(f"{language}: {len(entries):,} words")
    np.savez_compressed(arguments.out, **table)


if __name__ == "__main__":
    main()
