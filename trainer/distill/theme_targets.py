"""What `statements` learns to give for a statement: a sentence encoder's embedding of its theme's name.

Half the embedding of the quote is added, so that what a name leaves out is not lost.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad
from transformers import AutoModel, AutoTokenizer

from reviewmill.errors import ReviewmillError
from reviewmill.inference.engines.torch.packing import mixed_precision
from reviewmill.inference.theme_names import ThemeNames, as_bytes
from reviewmill.trainer.data.examples import Example

log = logging.getLogger(__name__)

THEME_DIMENSIONS = 128
QUOTE_WEIGHT = 0.5
TEXTS_PER_CALL = 256


@dataclass(frozen=True)
class ThemeTargets:
    catalogue: ThemeNames
    """The names of this run's data, and those of the head that it goes on from."""
    rows: Mapping[str, int]
    """The row in `embeddings` of each name and quote."""
    embeddings: Tensor
    rivals: Mapping[Path, list[int]]
    """The rows of each file's names. Within a file, but not between files, two names are two themes."""

    def of(self, quotes: Sequence[str], themes: Sequence[str | None]) -> Tensor:
        """A statement with no theme has its quote's embedding alone."""
        names = [self.rows[theme or quote] for quote, theme in zip(quotes, themes, strict=True)]
        wording = self.embeddings[[self.rows[quote] for quote in quotes]]
        return normalize(self.embeddings[names] + QUOTE_WEIGHT * wording, dim=-1)


def theme_targets(
    files: Mapping[Path, Sequence[Example]], sentence_encoder: str, earlier: ThemeNames | None
) -> ThemeTargets:
    examples = dict.fromkeys(example for each in files.values() for example in each)
    statements = [(example, each) for example in examples for each in example.statements or ()]
    uses = Counter((each.theme, each.kind == "praise") for _, each in statements if each.theme)
    if earlier:
        uses |= Counter(
            dict(
                zip(
                    zip(earlier.names.tolist(), earlier.is_praise.tolist(), strict=True),
                    earlier.uses.tolist(),
                    strict=True,
                )
            )
        )

    texts = {*(name for name, _ in uses), *(example.quote(each) for example, each in statements)}
    if not texts:
        raise ReviewmillError("The data marks no statement. Give reviews that have some.")
    rows = {text: row for row, text in enumerate(sorted(texts, key=lambda text: (len(text), text)))}
    log.info(f"Embedding {len(rows):,} theme names and quotes.")
    embeddings = _embed(list(rows), sentence_encoder)

    if earlier and len(earlier.centre) == embeddings.shape[1]:
        centre, basis = torch.from_numpy(earlier.centre), torch.from_numpy(earlier.basis)
    else:
        centre, basis = _principal_components(
            embeddings[[rows[each.theme or example.quote(each)] for example, each in statements]]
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
    rivals = {
        file: sorted({rows[each.theme] for example in own for each in example.statements or () if each.theme})
        for file, own in files.items()
    }
    return ThemeTargets(catalogue, rows, embeddings, rivals)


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
