"""Made-up Hugging Face models."""

import json


def write_tokeniser(folder, words):
    """A WordPiece tokeniser of three special tokens and these words. Gives the number of tokens."""
    vocabulary = {token: row for row, token in enumerate(["[UNK]", "[CLS]", "[SEP]", *words])}
    normaliser = {
        "clean_text": True,
        "handle_chinese_chars": True,
        "strip_accents": None,
        "lowercase": True,
    }
    model = {
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
    }
    tokeniser = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", **normaliser},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordPiece", "vocab": vocabulary, **model},
    }
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(tokeniser))
    return len(vocabulary)
