"""Record what the transformers library makes of the models in ``model_families.py``.

placelore depends on neither it nor torch, so run this in an environment of its own:

    pip install torch transformers
    PYTHONPATH=tests python tests/text/record_reference.py
"""

import json
import tempfile
from pathlib import Path

import model_families as families
import torch
import transformers


def vectors(source, tokeniser, texts, pooling="mean_tokens"):
    model, report = transformers.AutoModel.from_pretrained(source, output_loading_info=True)
    # A missing weight would be drawn at random. The pooler's are not used.
    assert all("pooler" in name for name in report["missing_keys"]), report
    rows = []
    for text in texts:
        ids = tokeniser(text, truncation=True, max_length=families.MOST_TOKENS)["input_ids"]
        with torch.no_grad():
            [states] = model(torch.tensor([ids])).last_hidden_state
        vector = states[0] if pooling == "cls_token" else states.mean(dim=0)
        recorded = (vector / vector.norm())[: families.RECORDED_DIMENSIONS]
        rows.append([round(value, 6) for value in recorded.tolist()])
    return rows


def main():
    recorded = {"recorded with": f"transformers {transformers.__version__}"}
    for name, design in families.TINY_MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            families.write_transformer(Path(folder), **design)
            file = f"{folder}/tokenizer.json"
            tokeniser = transformers.PreTrainedTokenizerFast(tokenizer_file=file)
            recorded[name] = vectors(folder, tokeniser, families.TINY_TEXTS, design.get("pooling"))
    for name in families.REAL_MODELS:
        tokeniser = transformers.AutoTokenizer.from_pretrained(name)
        recorded[name] = vectors(name, tokeniser, families.REAL_TEXTS)
    lines = [f"{json.dumps(name)}: {json.dumps(rows)}" for name, rows in recorded.items()]
    families.REFERENCE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
