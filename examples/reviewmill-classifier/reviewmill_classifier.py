"""An installable plugin that labels each review with a Hugging Face text classifier."""

from pydantic import BaseModel, Field

from reviewmill import Analyzer, Finding, hookimpl


class Classifier(Analyzer):
    name = "classifier"
    version = "1"

    class Settings(BaseModel):
        model: str = "nlptown/bert-base-multilingual-uncased-sentiment"
        revision: str = "main"
        max_tokens: int = Field(default=512, ge=8)  # The model reads no further into a review than this.

        # Excluded from the version, because changing it changes no result.
        batch_size: int = Field(default=8, ge=1, exclude=True)

    def setup(self):
        # Imported here, so that commands which score nothing do not wait for torch.
        from transformers import pipeline

        self.classify = pipeline(
            "text-classification", model=self.settings.model, revision=self.settings.revision
        )

    def analyze(self, batch):
        answers = self.classify(
            [review.text for review in batch.reviews],
            batch_size=self.settings.batch_size,
            truncation=True,
            max_length=self.settings.max_tokens,
        )
        for answer in answers:
            yield [Finding(answer["label"], confidence=answer["score"])]


@hookimpl
def register_analyzers(register):
    register(Classifier())
