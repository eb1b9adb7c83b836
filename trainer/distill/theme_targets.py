"""What `statements` learns to give for a statement: a sentence encoder's embedding of its theme's name.

Half the embedding of the quote is added, so that what a name leaves out is not lost.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad
from transformers import AutoModel, AutoTokenizer

from reviewmill.errors import ReviewmillError
from reviewmill.inference.design import THEME_DIMENSIONS
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.theme_names import ThemeNames, as_bytes
from reviewmill.trainer.data.corpus import Part
from reviewmill.trainer.data.examples import Example, Statement
from reviewmill.trainer.data.sampling import Sample
from reviewmill.trainer.recipe import DataSet

log = logging.getLogger(__name__)

QUOTE_WEIGHT = 0.5
TEXTS_PER_CALL = 256

Group = tuple[Path, str]
"""A file of labels, and a kind of business in it."""


@dataclass(frozen=True)
class ThemeTargets:
    catalogue: ThemeNames
    """The names of this run's data, and those of the head that it goes on from."""
    rows: Mapping[str, int]
    """The row in `embeddings` of each name and quote."""
    embeddings: Tensor
    rivals: Mapping[Group, list[int]]
    """The rows of each group's names. Within a group, but not between groups, two names are two themes."""

    def of(self, sample: Sample, statement: Statement) -> Tensor | None:
        """A statement with no theme has its quote's embedding alone, if that can be read."""
        if statement.vector:
            return normalize(torch.tensor(np.frombuffer(statement.vector, dtype=np.int8)).float(), dim=0)

        quote = None if sample.source.foreign else sample.example.quote(statement)
        weighted = [(statement.theme, 1), (quote, QUOTE_WEIGHT)]
        parts = [weight * self.embeddings[self.rows[text]] for text, weight in weighted if text]
        return normalize(torch.stack(parts).sum(0), dim=0) if parts else None


def group_of(source: DataSet, example: Example) -> Group:
    return source.labels or source.path, example.business or ""


def theme_targets(parts: Sequence[Part], sentence_encoder: str, earlier: ThemeNames | None) -> ThemeTargets:
    sources = {example: part.source for part in parts for example in (*part.train, *part.dev)}
    statements = [(example, each) for example in sources for each in example.statements or ()]
    if not (statements or earlier):
        raise ReviewmillError("The data marks no statement. Give reviews that have some.")

    uses = Counter((each.theme, each.kind == "praise") for _, each in statements if each.theme)
    if earlier:
        known = zip(earlier.names.tolist(), earlier.is_praise.tolist(), strict=True)
        uses |= Counter(dict(zip(known, earlier.uses.tolist(), strict=True)))

    readable = [
        (example, each) for example, each in statements if not (each.vector or sources[example].foreign)
    ]
    texts = {*(name for name, _ in uses), *(example.quote(each) for example, each in readable)}
    rows = {text: row for row, text in enumerate(sorted(texts, key=lambda text: (len(text), text)))}
    log.info(f"Embedding {len(rows):,} theme names and quotes.")
    embeddings = _embed(list(rows), sentence_encoder)

    if earlier and len(earlier.centre) == embeddings.shape[1]:
        centre, basis = torch.from_numpy(earlier.centre), torch.from_numpy(earlier.basis)
    else:
        centre, basis = _principal_components(
            embeddings[[rows[each.theme or example.quote(each)] for example, each in readable]]
        )
    embeddings = normalize((embeddings - centre) @ basis, dim=-1)

    named = sorted(uses)
    catalogue = ThemeNames(
        names=np.array([name for name, _ in named], dtype=np.str_),
        is_praise=np.array([is_praise for _, is_praise in named], dtype=bool),
        uses=np.array([uses[each] for each in named], dtype=np.int64),
        vectors=as_bytes(embeddings[[rows[name] for name, _ in named]].numpy()),
        centre=centre.numpy(),
        basis=basis.numpy(),
    )
    rivals: dict[Group, set[int]] = defaultdict(set)
    for part in parts:
        for example in (*part.train, *part.dev):
            themes = (each.theme for each in example.statements or () if each.theme)
            rivals[group_of(part.source, example)].update(rows[theme] for theme in themes)
    return ThemeTargets(catalogue, rows, embeddings, {group: sorted(own) for group, own in rivals.items()})


@torch.no_grad()
def _embed(texts: Sequence[str], name: str) -> Tensor:
    """The mean of each text's token vectors, at unit length."""
    try:
        tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    except (OSError, ValueError) as error:
        raise ReviewmillError(
            f"The sentence encoder {name} could not be loaded: {str(error).splitlines()[0]} "
            "Set sentence_encoder to its folder."
        ) from error

    sums = []
    for start in range(0, len(texts), TEXTS_PER_CALL):
        inputs = tokenizer(
            texts[start : start + TEXTS_PER_CALL],
            padding=True,
            truncation=True,
            max_length=32,
            return_tensors="pt",
        )
        with mixed_precision(model.device):
            vectors = model(**inputs).last_hidden_state.float()
        sums.append((vectors * inputs["attention_mask"][:, :, None]).sum(1))
    return normalize(torch.cat(sums), dim=-1)


def _principal_components(embeddings: Tensor) -> tuple[Tensor, Tensor]:
    """The mean, and the directions of most variance. A narrow encoder has too few, and the rest are zero."""
    centre = embeddings.mean(0)
    centred = embeddings - centre
    basis = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, :THEME_DIMENSIONS]
    return centre, pad(basis, (0, THEME_DIMENSIONS - basis.shape[1])).contiguous()
