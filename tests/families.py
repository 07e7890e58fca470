"""A tiny random encoder of any family, which reads the toy encoder's pieces."""

import torch
from spacy.tokens import Span
from support import TEXT, cli, save_tiny_bert, toy_docs
from transformers import AutoConfig, AutoModel

from spacy_promptner.data.io.docbins import write_docs

_SIZES = {"hidden_size": 24, "num_hidden_layers": 4, "num_attention_heads": 2, "vocab_size": 200}
# Not every family has these.
_OTHERS = dict.fromkeys(["intermediate_size", "hidden_dim", "d_inner"], 96) | {
    "embedding_size": 24,
    "d_head": 12,
    "head_dim": 12,
    "num_key_value_heads": 2,
    "attention_window": [4, 8, 4, 16],
    "local_attention": 8,
    "relative_attention": True,
    "max_relative_positions": 8,
    "pos_att_type": ["p2c", "c2p"],
}


def save_family(kind, folder, **settings):
    usual = AutoConfig.for_model(kind)
    own = {name: value for name, value in _OTHERS.items() if hasattr(usual, name)}
    special = {name: 0 for name in usual.to_dict() if name.endswith("_token_id")}
    save_tiny_bert(folder)
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model(kind, **_SIZES | own | special | settings))
    for name, weight in model.named_parameters():
        if "position" in name or "wpe" in name:
            weight.data *= 0.1
        elif weight.ndim == 1 and (weight == 1).all():  # a new norm changes too little to be missed
            weight.data.uniform_(0.5, 1.5)
    model.save_pretrained(folder)
    return str(folder)


def train(folder, docs, steps, *flags):
    """RETURNS: The model's folder, and what the command said."""
    write_docs(docs, data := folder.with_suffix(".spacy"))
    flags += ("--training.max_steps", steps, "--training.eval_frequency", steps)
    flags += ("--training.optimizer.learn_rate.peak", 0.004, "--training.dropout", 0.0)
    return folder / "model-best", cli("promptner", "train", data, "none", folder, *flags)


def train_first_layers(folder, encoder, steps=100, characters=False):
    settings = {"characters": str(characters).lower(), "lstm": "false", "width": 16}
    heads = (f"--components.promptner.model.{name}={value}" for name, value in settings.items())
    return train(folder, toy_docs(100, seed=1), steps, "--encoder", encoder, "--layers", 3, *heads)


def add_label(folder, source, *flags, label="TIME", words=("noon", "today"), steps=80):
    for doc in (docs := toy_docs(60, seed=3)):
        doc.spans["sc"] = [Span(doc, x.i, x.i + 1, label) for x in doc if x.text in words]
    return train(folder, docs, steps, "--from", source, "--annotated-labels", label, *flags)


def scored(nlp):
    """Give the score of each span in some texts, by its place and its label."""
    docs = list(nlp.pipe([TEXT, *(doc.text for doc in toy_docs(8, seed=7))]))
    spans = [(i, span) for i, doc in enumerate(docs) for span in doc.spans["sc"]]
    return {f"{i} {x.start} {x.end} {x.label_}": float(x._.entity_score) for i, x in spans}
