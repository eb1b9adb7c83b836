"""Measure each language that the multilingual model reads, beside nlptown's model for stars.

    python benchmarks/languages.py DATA [--most N]

Reviews go through the default pipeline, so one that is skipped or sent to the wrong model counts as a miss.
The peer reads every review, in int8. Only the first N reviews of each set of stars are taken.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from reviewmill.pipeline import Pipeline, load_pipeline
from reviewmill.settings import Settings
from reviewmill.trainer.data.examples import Example, respace
from reviewmill.trainer.data.readers import read_examples
from reviewmill.trainer.evaluation.measuring import measure, predict_labelled

PEER = "nlptown/bert-base-multilingual-uncased-sentiment"
LANGUAGES = ("de", "es", "fr", "it", "nl", "pt", "ru", "tr", "ja", "zh", "id")
NATIVE_ASPECTS = ("semeval16", "gerestaurant")
OTHER_ANALYZERS = ["language", "ate", "polarity", "opinions", "topics", "statements"]


def scores(pipeline: Pipeline, examples: Sequence[Example], task: str) -> dict[str, dict[str, float]]:
    return measure(predict_labelled(pipeline, examples, ["ate", task] if task == "polarity" else [task]))


def stars(data: Path, language: str, ours: Pipeline, peer: Pipeline, most: int) -> str:
    cells = []
    for file in sorted(data.glob(f"languages/stars/*-{language}.test.*")):
        examples = read_examples(file)[:most]
        own, other = (scores(each, examples, "stars")["stars"]["accuracy"] for each in (ours, peer))
        cells.append(f"{own:.3f} / {other:.3f} on {file.name.partition('-')[0]}")
    return "; ".join(cells)


def terms(data: Path, language: str, ours: Pipeline) -> str:
    files = [
        data / f"languages/aspects/{name}-{language}.test.jsonl.gz" for name in (*NATIVE_ASPECTS, "mabsa")
    ]
    if not (file := next((each for each in files if each.exists()), None)):
        return ""
    is_translated = file.name.startswith("mabsa")
    examples = [respace(each) for each in read_examples(file)] if is_translated else read_examples(file)
    return (
        f"{100 * scores(ours, examples, 'polarity')['terms with polarity']['F1']:.1f}"
        + is_translated * ", translated"
    )


def statements(data: Path, language: str, ours: Pipeline) -> str:
    if not (file := data / f"statements/apps-{language}.test.jsonl.gz").exists():
        return ""
    found = scores(ours, read_examples(file), "statements")["problems and requests"]
    return f"{found['precision']:.2f} / {found['recall']:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--most", type=int, default=500)
    options = parser.parse_args()

    ours, peer = load_pipeline(Settings()), load_pipeline(Settings(stars_model=PEER, disable=OTHER_ANALYZERS))
    print(
        "| language | exact stars: ours / peer | terms with polarity, F1 | statements: precision / recall |"
    )
    print("| --- | --- | --- | --- |")
    for language in LANGUAGES:
        rated = stars(options.data, language, ours, peer, options.most)
        row = language, rated, terms(options.data, language, ours), statements(options.data, language, ours)
        print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main()
