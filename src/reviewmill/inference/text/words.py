"""Text as the word-level models read it: NLTK's tokens in lower case, as lemmas, less the stop words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from nltk.tokenize import NLTKWordTokenizer
from simplemma import lemmatize
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from reviewmill.inference.checkpoints import WordModel
from reviewmill.inference.text.sentences import sentence_spans
from reviewmill.inference.text.windows import Tokens, WindowTokenizer

SPECIAL_TOKENS = PADDING, UNKNOWN, START, END = "<pad>", "<unk>", "<start>", "<end>"

# Negations, contrasts and words of degree ("not", "but", "too") turn a verdict, so none is listed.
_STOP_WORDS = (
    "'d 'll 'm 're 's 've a about am an and any are as at be been being by did do does doing during each "
    "for from had has have having he her here hers herself him himself his how i in into is it its itself "
    "me my myself of on or other our ours ourselves own she such that the their theirs them themselves "
    "then there these they this those through to us was we were what when where which who whom why will "
    "with you your yours yourself yourselves"
)
STOP_WORDS = frozenset(_STOP_WORDS.split())

_HALVES = {"n't": "not", "ca": "can", "wo": "will"}  # What NLTK makes of "can't" and "won't".
_PIECE = re.compile(r"\w+|\S")
_TOKENIZER = NLTKWordTokenizer()


def words_of(text: str, model: WordModel) -> list[list[str]]:
    """Each sentence's words."""
    sentences = (text[start:end].lower().replace("’", "'") for start, end in sentence_spans(text))
    return [list(_words(sentence, model)) for sentence in sentences]


def _words(sentence: str, model: WordModel) -> Iterator[str]:
    for token in _TOKENIZER.tokenize(sentence):
        token = _HALVES.get(token, token)
        for word in [token] if token in STOP_WORDS else _PIECE.findall(token):
            is_word = word[-1].isalnum() or unicodedata.category(word[0]) == "So"  # Emoji are words.
            if is_word and (model.keep_stop_words or word not in STOP_WORDS):
                yield lemmatize(word, "en").lower() if model.lemmas else word


def learn_vocabulary(texts: Iterable[str], model: WordModel) -> Tokenizer:
    """The special tokens, then the commonest words."""
    counts = Counter(word for text in texts for sentence in words_of(text, model) for word in sentence)
    words = [
        *SPECIAL_TOKENS,
        *(word for word, _ in counts.most_common(model.vocabulary - len(SPECIAL_TOKENS))),
    ]

    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, UNKNOWN))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{START} $A {END}",
        special_tokens=[(token, SPECIAL_TOKENS.index(token)) for token in (START, END)],
    )
    return tokenizer


class WordTokenizer(WindowTokenizer):
    """Its offsets are not the review's, so a word-level model can judge whole texts only."""

    def __init__(self, backend: Tokenizer, size: int, model: WordModel) -> None:
        super().__init__(backend, size)
        self._model = model

    def tokenize_all(self, texts: Sequence[str]) -> list[Tokens]:
        return super().tokenize_all([self._lines(text) or UNKNOWN for text in texts])

    def _lines(self, text: str) -> str:
        return "\n".join(" ".join(sentence) for sentence in words_of(text, self._model) if sentence)
