"""Made-up Hugging Face models."""

import json


def write_tokeniser(folder, words, unused=()):
    """Write a WordPiece tokeniser, and return the number of its tokens.

    They are the ``unused`` ones, three special ones, and the words.
    """
    tokens = [*unused, "[UNK]", "[CLS]", "[SEP]", *words]
    vocabulary = {token: row for row, token in enumerate(tokens)}
    special = {"cls": ["[CLS]", vocabulary["[CLS]"]], "sep": ["[SEP]", vocabulary["[SEP]"]]}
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
        "post_processor": {"type": "BertProcessing", **special},
        "model": {"type": "WordPiece", "vocab": vocabulary, **model},
    }
    folder.mkdir(exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(tokeniser))
    return len(vocabulary)
