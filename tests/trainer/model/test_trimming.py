import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers

from reviewmill.errors import ReviewmillError
from reviewmill.trainer.model.backbone import load_backbone
from reviewmill.trainer.model.trimming import keep_embeddings, trimmed_tokenizer
from reviewmill.trainer.recipe import Recipe


def test_a_trimmed_vocabulary_keeps_what_the_texts_use_and_can_still_spell_the_rest():
    pieces = ["<unk>", "▁да", "▁bad", "▁dab", "▁add", *"▁abdда"]
    whole = Tokenizer(models.Unigram([(piece, -1 - n / 10) for n, piece in enumerate(pieces)], unk_id=0))
    whole.pre_tokenizer = pre_tokenizers.Metaspace()
    whole.add_special_tokens(["<unk>"])

    trimmed, kept = trimmed_tokenizer(whole, ["add b", "b add"], 9)
    assert trimmed.encode("add bad да").tokens == ["▁add", "▁bad", "▁", "д", "а"]
    assert [kept[token] for token in trimmed.encode("add bad").ids] == whole.encode("add bad").ids


def test_layers_are_dropped_from_the_top_and_embeddings_follow_their_tokens(toy):
    whole, cut = (load_backbone(Recipe(backbone=str(toy.bert), layers=n)).network for n in (None, 1))
    assert cut.config.num_hidden_layers == len(cut.transformer.encoder.layer) == 1
    assert all(torch.equal(whole.state_dict()[name], own) for name, own in cut.state_dict().items())

    keep_embeddings(cut.transformer, [0, 7])
    before, after = (each.transformer.get_input_embeddings().weight for each in (whole, cut))
    assert torch.equal(after, before[[0, 7]])


def test_word_pieces_are_not_trimmed(toy):
    with pytest.raises(ReviewmillError, match="only a SentencePiece encoder"):
        load_backbone(Recipe(backbone=str(toy.bert), vocabulary=20))
