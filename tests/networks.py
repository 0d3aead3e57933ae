"""Tiny networks with random weights, saved as the hub would serve them."""

import json
import string

import torch
import transformers as tf
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 48}
LETTERS = string.ascii_lowercase + string.digits
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *LETTERS, *(f"##{each}" for each in LETTERS), "[MASK]"]
SPECIALS = ["endoftext", "startoftranscript", "en", "sw", "translate", "transcribe", "notimestamps"]
TEXT = SIZES | {"vocab_size": len(TOKENS), "max_position_embeddings": 66}
PICTURE = SIZES | {"image_size": 32, "patch_size": 8}
FAMILIES = {
    "text": ["bert", "sentence", "gpt2", "t5"],
    "image": ["vit", "dinov2", "resnet", "siglip", "clip", "timm", "timm-vit"],
    "sound": ["whisper", "ast", "wav2vec2", "clap"],
}


def _tokenizer(folder, specials=()):
    tokenizer = Tokenizer(models.WordPiece({token: at for at, token in enumerate(TOKENS)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens([f"<|{each}|>" for each in specials])
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.save(str(folder / "tokenizer.json"))


def _sentence_layers(folder):
    """First-token pooling, then a dense layer down to 8."""
    files = {
        "modules.json": [
            {"path": path, "type": f"sentence_transformers.models.{path[2:]}"} for path in ("1_Pooling", "2_Dense")
        ],
        "1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        "2_Dense/config.json": {"out_features": 8, "activation_function": "torch.nn.modules.activation.Tanh"},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    save_file(
        {"linear.weight": torch.randn(8, 32) / 8, "linear.bias": torch.randn(8)}, folder / "2_Dense/model.safetensors"
    )


def _timm(folder, name):
    import timm

    model = timm.create_model(name)
    config = {"architecture": name, "num_classes": 1000, "pretrained_cfg": model.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    save_file(model.state_dict(), folder / "model.safetensors")


def _model(family):
    ends = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    towers = {"text_config": TEXT | ends, "vision_config": PICTURE}
    whisper = {"d_model": 32, "encoder_layers": 3, "decoder_layers": 1, "encoder_ffn_dim": 48, "decoder_ffn_dim": 8}
    convolutions = {
        "conv_dim": [16] * 3,
        "conv_stride": [8, 8, 5],
        "conv_kernel": [10, 8, 5],
        "num_conv_pos_embeddings": 8,
    }
    clap = {
        "hidden_size": 64,
        "patch_embeds_hidden_size": 8,
        "depths": [1, 1, 1, 1],
        "num_attention_heads": [1, 1, 1, 1],
    }
    configs = {
        "bert": lambda: tf.BertConfig(**TEXT, initializer_range=0.1),
        "sentence": lambda: tf.BertConfig(**TEXT, initializer_range=0.1),
        "gpt2": lambda: tf.GPT2Config(vocab_size=len(TOKENS), n_positions=66, n_embd=32, n_layer=3, n_head=2, **ends),
        "t5": lambda: tf.T5Config(
            vocab_size=len(TOKENS),
            d_model=32,
            d_kv=16,
            d_ff=48,
            num_layers=3,
            num_heads=2,
            decoder_start_token_id=0,
            **ends,
        ),
        "vit": lambda: tf.ViTConfig(**PICTURE),
        "dinov2": lambda: tf.Dinov2Config(**PICTURE),
        "resnet": lambda: tf.ResNetConfig(
            embedding_size=8, hidden_sizes=[8, 12, 24], depths=[1, 1, 1], layer_type="basic"
        ),
        "siglip": lambda: tf.SiglipConfig(**towers),
        "clip": lambda: tf.CLIPConfig(**towers, projection_dim=16),
        "whisper": lambda: tf.WhisperConfig(
            **whisper,
            **ends,
            encoder_attention_heads=2,
            decoder_attention_heads=2,
            vocab_size=8,
            decoder_start_token_id=2,
        ),
        "wide": lambda: tf.BertConfig(**TEXT | {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 2}),
        "recogniser": lambda: tf.WhisperConfig(
            **whisper | {"encoder_layers": 1, "decoder_ffn_dim": 48},
            **ends,
            encoder_attention_heads=2,
            decoder_attention_heads=2,
            vocab_size=len(TOKENS) + len(SPECIALS),
            decoder_start_token_id=2,
            init_std=0.1,
        ),
        "ast": lambda: tf.ASTConfig(**SIZES, max_length=128, num_mel_bins=32),
        "wav2vec2": lambda: tf.Wav2Vec2Config(**SIZES, **convolutions),
        "clap": lambda: tf.ClapConfig(text_config=TEXT | ends, audio_config=clap, projection_dim=16),
    }
    return tf.AutoModel.from_config(configs[family]())


def build(family, folder):
    folder.mkdir()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        if family.startswith("timm"):
            return _timm(folder, "test_vit" if family == "timm-vit" else "test_resnet")
        _model(family).save_pretrained(folder)
        if family == "sentence":
            _sentence_layers(folder)
    if family in (*FAMILIES["text"], "siglip", "clip", "clap", "wide", "recogniser"):
        _tokenizer(folder, SPECIALS * (family == "recogniser"))
    if family in FAMILIES["image"]:
        settings = {"size": {"height": 32, "width": 32}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
        (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    extractors = {
        "whisper": tf.WhisperFeatureExtractor,
        "recogniser": tf.WhisperFeatureExtractor,
        "ast": lambda: tf.ASTFeatureExtractor(max_length=128, num_mel_bins=32),
        "wav2vec2": tf.Wav2Vec2FeatureExtractor,
        "clap": lambda: tf.ClapFeatureExtractor(truncation="rand_trunc"),
    }
    if family in extractors:
        extractors[family]().save_pretrained(folder)
