"""Cutting whole layers and unneeded tokens out of a BERT encoder, before it is trained."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from tokenizers import Tokenizer
from torch import nn

from reviewmill.errors import ReviewmillError


def keep_layers(transformer: Any, count: int) -> None:
    transformer.encoder.layer = transformer.encoder.layer[:count]
    transformer.config.num_hidden_layers = len(transformer.encoder.layer)


def keep_embeddings(transformer: Any, kept: Sequence[int]) -> None:
    rows = transformer.get_input_embeddings().weight[list(kept)]
    transformer.set_input_embeddings(nn.Embedding.from_pretrained(rows, freeze=False))
    transformer.config.vocab_size = len(kept)


def trimmed_tokenizer(tokenizer: Tokenizer, texts: Iterable[str], size: int) -> tuple[Tokenizer, list[int]]:
    """A SentencePiece tokenizer of that size, and the old id of each of its tokens.

    Single characters stay, so that any word can still be spelt. Then come the tokens that the texts use most,
    and then the likeliest of those that are written in the texts' alphabet.
    """
    description = json.loads(tokenizer.to_str())
    if description["model"]["type"] != "Unigram":
        raise ReviewmillError("vocabulary trims only a SentencePiece encoder. Remove that setting.")

    pieces: list[tuple[str, float]] = description["model"]["vocab"]
    special = {token["id"] for token in description["added_tokens"]}
    uses = Counter(token for text in set(texts) for token in tokenizer.encode(text).ids)
    alphabet = {character for token, count in uses.items() if count > 1 for character in pieces[token][0]}

    def need(token: int) -> tuple[bool, bool, int, bool, float]:
        piece, score = pieces[token]
        return token in special, len(piece) == 1, uses[token], alphabet.issuperset(piece), score

    kept = sorted(sorted(range(len(pieces)), key=need, reverse=True)[:size])
    description["model"]["vocab"] = [pieces[token] for token in kept]
    for token in description["added_tokens"]:
        token["id"] = kept.index(token["id"])
    return Tokenizer.from_str(json.dumps(description)), kept
