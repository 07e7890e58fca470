"""Save what `pin.py` does, for two families of encoder. Run it in the same way, with this tree's
tests last on the path.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import families
import pin
import spacy
from spacy.lang.en import English
from support import build, examples_of, fit, toy_docs

from spacy_promptner.weights import precision


def longformer_layers(name):
    """The release could not load this, so its predictions are those from before it was saved."""
    encoder = families.save_family("longformer", Path("longformer"), max_position_embeddings=160)
    model = {"encoder__layers": 2, "characters": False, "lstm": False, "width": 16}
    nlp = build("promptner_default", encoder, **{f"pipe__model__{x}": model[x] for x in model})
    fit(nlp, examples_of(nlp, toy_docs(30)), 100, rate=0.002)
    nlp.to_disk(name)
    return nlp


def modernbert_branch(name):
    encoder = families.save_family("modernbert", Path("modernbert"))
    source, _ = families.train_first_layers(Path("first"), encoder, 150)
    families.add_label(Path("out"), source, steps=150)
    return spacy.load(pin.keep(name))


def main(folder):
    folder.mkdir()
    precision._cpu_has_bfloat16 = lambda: False
    English.Defaults.tokenizer_exceptions = {}
    with TemporaryDirectory() as workshop:
        os.chdir(workshop)
        expected = {}
        for make in longformer_layers, modernbert_branch:
            expected[make.__name__] = families.scored(make(make.__name__))
            pin.pack(make.__name__, folder)
    (folder / "predictions.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
