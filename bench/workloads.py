"""The sets on which the peers are compared, as the JSON Lines that all of them read."""

import base64
import io
from pathlib import Path

import numpy as np
import onnxruntime
import orjson
from huggingface_hub import hf_hub_download
from PIL import Image
from tokenizers import Tokenizer

from common import CACHE, Record, load, read_idx, split

KINDS = {
    "letter": "table",
    "adult": "table",
    "banking77": "text",
    "embeddings": "vector",
    "fashion-mnist": "image",
    "cifar10": "image",
}


def embedded(records: list[Record]) -> list[Record]:
    """Replace each text with its all-MiniLM-L6-v2 embedding: the mean of its tokens' states, at unit length."""
    model = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.padding = None
    encode = tokenizer.compile().encode
    network = onnxruntime.InferenceSession(hf_hub_download(model, "onnx/model.onnx"))
    result = []
    for record in records:
        ids = np.array([encode(record["text"]).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = network.run(None, inputs)[0][0].mean(axis=0)
        result.append({"embedding": (mean / np.linalg.norm(mean)).tolist(), "label": record["label"]})
    return result


def as_png(path: Path) -> list[Record]:
    result = []
    for pixels, label in zip(*read_idx(path), strict=True):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "PNG")
        result.append({"image": base64.b64encode(file.getvalue()).decode(), "label": str(label)})
    return result


def prepare(data: Path, name: str) -> tuple[Path, Path]:
    """Return a set's training file and test file, which are made on first use."""
    files = CACHE / f"{name}.train.jsonl", CACHE / f"{name}.test.jsonl"
    for source, file in zip(split(data, "banking77" if name == "embeddings" else name), files, strict=True):
        if not file.exists():
            records = as_png(source) if name.endswith("mnist") else load(source)
            if name == "embeddings":
                records = embedded(records)
            file.write_bytes(b"\n".join(map(orjson.dumps, records)))
    return files
