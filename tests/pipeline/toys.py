"""Small analyzers and plugins for the tests of the pipeline."""

from reviewmill import Analyzer, Finding, Review
from reviewmill.pipeline import assemble
from reviewmill.settings import Settings

PLUGIN = """\
from reviewmill import Analyzer, Finding, hookimpl

class Toy(Analyzer):
    name = "toy"
    version = "1"

    def analyze(self, batch):
        for review in batch.reviews:
            yield [Finding("length", value=len(review.text))]

@hookimpl
def register_analyzers(register):
    register(Toy())
"""


class Toy(Analyzer):
    """Answers each text with `answer(text)`, and records what it was asked."""

    def __init__(self, name="toy", answer=lambda text: [Finding(text)], version="1", **attributes):
        self.name, self.version, self.answer = name, version, answer
        self.calls, self.setups = [], 0
        vars(self).update(attributes)

    def setup(self):
        self.setups += 1

    def analyze(self, batch):
        self.calls.append([review.text for review in batch.reviews])
        for review in batch.reviews:
            yield self.answer(review.text)


def pipeline_of(*analyzers, **settings):
    return assemble([], Settings.model_construct(**settings), analyzers)


def reviews_of(*texts):
    return [Review(text) for text in texts]


def write_plugin(folder, source=PLUGIN, name="toy"):
    path = folder / f"{name}.py"
    path.write_text(source, encoding="utf-8")
    return str(path)
