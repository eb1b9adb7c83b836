"""Checkpoints, text windows, and the CPU and GPU engines.

A text is tokenized in `text`, encoded by one of the `engines` in `encoder`, and classified by `heads`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reviewmill.contract import Batch

if TYPE_CHECKING:
    from reviewmill.inference.encoder import EncodedText


def token_vectors(batch: Batch) -> Sequence["EncodedText"]:
    """Each review's token vectors from the bundled encoder, in the pass that the built-in analyzers share."""
    from reviewmill.inference.checkpoints import bundled_checkpoint
    from reviewmill.inference.encoder import load_encoder
    from reviewmill.settings.models import ModelSettings

    # A pipeline puts its settings among each review's shared values.
    settings = batch.shared(ModelSettings, lambda reviews: [ModelSettings()] * len(reviews))[0]
    encoder = load_encoder(bundled_checkpoint() / "encoder", settings)
    return encoder.fetch(encoder.shared_pass(batch, range(len(batch.reviews))))
