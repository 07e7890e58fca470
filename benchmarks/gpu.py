"""Training and prediction on a GPU, beside `spancat` and the bare encoder.

    python benchmarks/gpu.py run DATA OUTPUT [--encoder NAME] [--gpu-id 0]
    python benchmarks/gpu.py pieces DATA OUTPUT

With `--gpu-id -1`, `run` takes the same steps on the CPU.
`pieces` needs no GPU. It counts what each call of the encoder gets with a GPU's batch sizes.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import peer
import spacy
import torch
import typer
from ledger import Row, stored
from runs import SPLITS, convert, f1, percent, predict_raw, read, run_spacy, train
from spacy_promptner.models.shim import TorchShim

from spacy_promptner.core.defaults import ENCODER
from spacy_promptner.preprocess.spacing import raw_text
from spacy_promptner.util.gpus import use_gpu
from spacy_promptner.weights.pretrained import load_config, suggested_rate

SPEED = Path(__file__).with_name("speed.py")
app = typer.Typer()


@app.command()
def run(
    data: Path,
    output: Path,
    encoder: str = "FacebookAI/roberta-base",
    epochs: int = 2,
    gpu_id: int = 0,
    rounds: int = 3,
) -> None:
    """Train both on LitBank, score our model on each device, and time all three."""
    docs = convert("litbank", data, output)
    on_gpu, flag = gpu_id >= 0, f"--gpu-id={gpu_id}"
    device = torch.cuda.get_device_name(gpu_id) if on_gpu else "CPU"
    home = output / f"{'gpu' if on_gpu else 'cpu'}-{Path(encoder).name}-{epochs}"
    settings = {"encoder": encoder, "epochs": epochs}

    def measure() -> Row:
        ours = train(docs, home / "promptner", [f"--encoder={encoder}", f"--epochs={epochs}", flag])
        rate = suggested_rate(load_config(encoder))
        theirs = settings | {"rate": rate, "seed": 0, "widest": 30, "finder": 0.03}
        config = peer.make_config(peer.with_spaces(docs), theirs)
        config["components"]["transformer"]["model"]["mixed_precision"] = on_gpu
        config.to_disk(path := home / "spancat.cfg")
        cost = run_spacy(["train", path, "--output", home / "spancat", flag], home / "spancat")
        model, test = home / "promptner/model-best", read(docs / "test.spacy")
        scores = {"test F1 on the CPU": f1(predict_raw(spacy.load(model), test))}
        if on_gpu:
            use_gpu(gpu_id)
        scores["test F1 on the device"] = f1(predict_raw(spacy.load(model), test))
        return scores | {"minutes": ours["minutes"], "spancat's minutes": cost["minutes"]}

    print(stored("gpu", {"device": device, **settings}, measure))
    contenders = [f"encoder=encoder:{encoder}"]
    contenders += [f"{name}={home / name}/model-best" for name in ("promptner", "spancat")]
    timed = [f"{device}, {encoder}", str(docs / "train.spacy"), *contenders, flag, "--no-score"]
    subprocess.run([sys.executable, SPEED, *timed, f"--rounds={rounds}"], check=True)


@app.command()
def pieces(data: Path, output: Path) -> None:
    """Have a model of one layer predict all of LitBank's sentences. Its weights do not matter."""

    def measure() -> Row:
        docs = convert("litbank", data, output)
        texts = [raw_text(doc) for name in SPLITS for doc in read(docs / f"{name}.spacy")]
        nlp, masks = spacy.blank("en"), []
        design = {"encoder": {"name": ENCODER, "layers": 1}, "lstm": False, "characters": False}
        pipe: Any = nlp.add_pipe("promptner", config={"model": design})
        pipe.add_label("PER")
        nlp.initialize()
        pipe.model.layers[0].shims[0].for_prediction().transformer.register_forward_pre_hook(
            lambda _, args, inputs: masks.append(inputs["attention_mask"]), with_kwargs=True
        )
        with patch.object(TorchShim, "is_on_gpu", True):
            n_docs = sum(1 for _ in nlp.pipe(texts))
        n_real, n_all = sum(int(x.sum()) for x in masks), sum(x.numel() for x in masks)
        return {
            "sentences": n_docs,
            "calls": len(masks),
            "pieces in a call": round(n_real / len(masks)),
            "% padding": percent(1 - n_real / n_all),
        }

    print(stored("gpu", {"pieces": "litbank"}, measure))


if __name__ == "__main__":
    app()
