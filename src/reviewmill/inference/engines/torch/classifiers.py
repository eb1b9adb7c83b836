"""Turning a Hugging Face text-classification model into a checkpoint for `stars`."""

import re
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers
from huggingface_hub import ModelCard
from huggingface_hub.errors import EntryNotFoundError
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSequenceClassification

from reviewmill.contract import SENTIMENTS
from reviewmill.errors import ReviewmillError
from reviewmill.inference.checkpoints import GRAPH, HeadManifest
from reviewmill.inference.engines.torch.pretrained import Classifier, load_tokenizer, longest_window
from reviewmill.inference.engines.torch.storage import save_network
from reviewmill.inference.engines.torch.tracing import trace
from reviewmill.inference.ratings import sentiment_named
from reviewmill.inference.text.windows import WindowTokenizer

_STARS = re.compile(r"([1-5])([ _-]?stars?)?")
_FIVE_GRADES = ("very negative", "negative", "neutral", "positive", "very positive")
_SAMPLE = ("Good.", "It came a week late, but the people who sold it could not have been more helpful.")


class _MeanOfWindows(nn.Module):
    """The mean of a review's windows' logits, as the probabilities of five stars or three sentiments."""

    def __init__(self, classes: Tensor) -> None:
        super().__init__()
        self.classes = nn.Parameter(classes)

    def forward(self, summaries: Tensor) -> Tensor:
        return summaries.mean(0).softmax(-1) @ self.classes


def convert(name: str, out: Path) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(name)
        classes = _classes([str(config.id2label[index]) for index in range(config.num_labels)], name)
        model = AutoModelForSequenceClassification.from_pretrained(name, attn_implementation="eager").float()
        backend, blank_token = load_tokenizer(name)
        languages = _languages(name)
    except (OSError, ValueError) as error:
        raise ReviewmillError(
            f"The stars model {name} could not be loaded: {str(error).splitlines()[0]} "
            "Give the name or the folder of a Hugging Face text-classification model."
        ) from error

    tokenizer = WindowTokenizer(backend, min(longest_window(config), 512))
    encoder = save_network(Classifier(model), tokenizer, blank_token, _SAMPLE, out / "encoder")

    (out / "stars").mkdir()
    trace(_MeanOfWindows(classes), {"summaries": torch.zeros(2, len(classes))}, out / "stars" / GRAPH)
    HeadManifest(encoder=encoder.digest, languages=languages).seal(out / "stars")


def _classes(labels: Sequence[str], name: str) -> Tensor:
    """A row for each of the model's labels, with a 1 at the stars or the sentiment that it means."""
    plain = [label.lower().replace("_", " ") for label in labels]
    stars = {int(match[1]): row for row, label in enumerate(plain) if (match := _STARS.fullmatch(label))}
    sentiments = [sentiment for label in plain if (sentiment := sentiment_named(label))]

    if len(stars) == len(labels) == 5:
        return torch.eye(5)[[stars[count] for count in sorted(stars)]].T
    if sorted(plain) == sorted(_FIVE_GRADES):
        return torch.eye(5)[[_FIVE_GRADES.index(label) for label in plain]]
    if len(sentiments) == len(labels) > 1:
        return torch.eye(3)[[SENTIMENTS.index(sentiment) for sentiment in sentiments]]
    raise ReviewmillError(
        f"The labels of {name} ({', '.join(labels[:6])}) name neither five stars nor sentiments. Choose "
        "another model, or save this one to a folder and name them under id2label in its config.json."
    )


def _languages(name: str) -> tuple[str, ...]:
    """Those that the model's card lists. With none, no review is skipped."""
    card = Path(name) / "README.md" if Path(name).is_dir() else name
    try:
        listed = ModelCard.load(card, ignore_metadata_errors=True).data.get("language") or []
    except (OSError, ValueError, EntryNotFoundError):
        return ()

    codes = [listed] if isinstance(listed, str) else listed
    return tuple(codes) if all(isinstance(code, str) and len(code) == 2 for code in codes) else ()
