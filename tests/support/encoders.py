"""Tiny models with random weights, saved as Hugging Face and sentence-transformers save them."""

import json
import string
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from evimood.runtime.layout import Study
from evimood.settings.params import Params
from support.studies import write

_SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
_WAVES = {"intermediate_size": 48, "conv_dim": [16] * 7, "num_conv_pos_embedding_groups": 2}
_CONFIGS = {
    "bert": {**_SIZES, "intermediate_size": 48, "max_position_embeddings": 64},
    "roberta": {**_SIZES, "intermediate_size": 48, "max_position_embeddings": 66},
    "mpnet": {**_SIZES, "intermediate_size": 48, "max_position_embeddings": 66},
    "distilbert": {"dim": 32, "n_layers": 3, "n_heads": 2, "hidden_dim": 48},
    "t5": {"d_model": 32, "num_layers": 3, "num_heads": 2, "d_ff": 48, "d_kv": 16},
    "wav2vec2": _SIZES | _WAVES | {"do_stable_layer_norm": True, "feat_extract_norm": "layer"},
    "wavlm": _SIZES | _WAVES,
    "hubert": _SIZES | _WAVES,
    "whisper": {
        **{"d_model": 32, "encoder_layers": 3, "decoder_layers": 1},
        **{"encoder_attention_heads": 2, "decoder_attention_heads": 2},
        **{"encoder_ffn_dim": 48, "decoder_ffn_dim": 48},
    },
}


def study_with(folder=Path(), **features):
    runtime = {"store": str(folder / "store")}
    return Study(folder, Params(features=features, runtime=runtime))


def _saved(folder, family, **options):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **_CONFIGS[family], **options)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return folder


def text_encoder(folder, family="bert"):
    """Each letter is a token."""
    letters = string.ascii_letters + string.digits + string.punctuation
    names = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *letters, *(f"##{x}" for x in letters)]
    vocabulary = {name: number for number, name in enumerate(names)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    tokenizer.enable_truncation(8)  # as some published tokenizers have stored
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, unk_token="[UNK]", pad_token="[PAD]"
    ).save_pretrained(folder)
    return _saved(folder, family, vocab_size=len(names), pad_token_id=1)


def declare(folder, pooling, most_tokens=None, dense=None, is_normalised=False):
    """Adds sentence-transformers' files. `dense` is a matrix."""
    modules = {"": "Transformer", "1_Pooling": "Pooling"}
    write(folder / "1_Pooling/config.json", json.dumps(pooling))
    write(folder / "sentence_bert_config.json", json.dumps({"max_seq_length": most_tokens}))
    if dense is not None:
        modules["2_Dense"] = "Dense"
        config = {"out_features": len(dense), "activation_function": "torch.nn.activation.Tanh"}
        write(folder / "2_Dense/config.json", json.dumps(config))
        save_file({"linear.weight": dense}, folder / "2_Dense/model.safetensors")
    if is_normalised:
        modules["3_Normalize"] = "Normalize"
    listed = [{"path": p, "type": f"sentence_transformers.models.{t}"} for p, t in modules.items()]
    write(folder / "modules.json", json.dumps(listed))
    return folder


def speech_encoder(folder, family):
    is_whisper = family == "whisper"
    maker = transformers.WhisperFeatureExtractor if is_whisper else None
    (maker or transformers.Wav2Vec2FeatureExtractor)().save_pretrained(folder)
    small = {"vocab_size": 8, "pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0}
    return _saved(folder, family, **small)
