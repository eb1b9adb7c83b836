"""A light stand-in for the `statements` analyzer. A sentence's keyword gives the direction of its vector."""

import os
import re
from zlib import crc32

import numpy as np

from reviewmill import Analyzer, Finding, hookimpl
from reviewmill.inference.theme_names import ThemeNames, as_bytes

WIDTH = 64
KEYWORDS = ["crash", "login", "refund", "leak", "smell", "zip", "rude", "lovely"]
NAMES = {"crash": "app crashes", "login": "cannot log in", "refund": "no refund", "lovely": "looks good"}


class Keywords(Analyzer):
    """Each model lays the keywords along other axes. A sentence with none points nowhere in particular."""

    name = "statements"

    def __init__(self, model: int = 0) -> None:
        self.model, self.version = model, str(model)

    def analyze(self, batch):
        for review in batch.reviews:
            yield [
                Finding(_kind(each[0]), None, 0.9, each.span(), None, field, *self.embed([each[0]]))
                for field in ("title", "text")
                for each in re.finditer(r"\w[^.]*", review.field(field))
            ]

    def embed(self, sentences):
        noise = [np.random.default_rng(crc32(each.encode())).normal(0, 0.03, WIDTH) for each in sentences]
        return [row.tobytes() for row in as_bytes(self._axes(sentences) + noise)]

    def theme_names(self):
        return ThemeNames(
            names=np.array(list(NAMES.values())),
            is_praise=np.array([keyword == "lovely" for keyword in NAMES]),
            uses=np.full(len(NAMES), 10),
            vectors=as_bytes(self._axes(NAMES)),
            centre=np.zeros(1),
            basis=np.array([self.model]),
        )

    def _axes(self, sentences):
        found = np.array([[keyword in each.lower() for keyword in KEYWORDS] for each in sentences])
        return found @ np.eye(len(KEYWORDS), WIDTH, self.model * len(KEYWORDS))


def _kind(sentence: str) -> str:
    return "praise" if "lovely" in sentence else "request" if "please" in sentence else "problem"


@hookimpl
def register_analyzers(register):
    register(Keywords(int(os.environ.get("KEYWORDS_MODEL", 0))), replace=True)
