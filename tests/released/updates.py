"""One update of a saved pipeline, as numbers that a redesign must not change.

To record them, run this with a release's own package on the path:

    PYTHONPATH=RELEASE python tests/released/updates.py tests/released/SET PIPELINE...
"""

import json
import re
import sys
import tarfile
import zlib
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import torch
from spacy.tokens import Span
from spacy.training import Example

# Exact ties, between equal sentences or between rounded weights, may fall either way. So these
# sentences differ, and `update` shakes the weights a little.
_MANY = [
    f"{name} met the {role} of {place} today. "
    for name in ("Femi", "Ada", "Elsa", "Boris", "Clara")
    for role in ("baker", "judge")
    for place in ("Cairo", "Lima", "Oslo", "Quito")
]
# The gold disagrees with what the models know, so that no gradient is close to 0.
GOLD = {
    "The mayor of Oslo thanked Clara at noon.": [(0, 4, "LOC"), (3, 4, "PER"), (5, 7, "PER")],
    "Boris met  the judge of Lima.\n\nElsa called X-23 again.": [(0, 1, "PER"), (9, 11, "LOC")],
    "Not annotated, Ada.": None,
    "Nobody met Hanoi.": [],
    "".join(_MANY): [(8 * i, 8 * i + 1, "PER") for i in range(20)],
}
_LAYER = re.compile(r"[^/]+/(\d+\.)?\w+")  # a number is that of a branch
CASES = {"whole": None, "partial": ["PER"]}


def examples_of(nlp, labels):
    """labels: Those that every other text is annotated for, if not all."""
    examples = []
    for i, (text, entities) in enumerate(GOLD.items()):
        doc, covered = nlp.make_doc(text), labels if i % 2 == 0 else None
        if entities is not None:
            doc.spans["sc"] = [Span(doc, *x) for x in entities if not covered or x[2] in covered]
        doc.user_data["promptner.annotated_labels"] = covered
        examples.append(Example(nlp.make_doc(text), doc))
    return examples


def named_weights(nlp):
    """Name each weight by the block of the model that holds it, as in `encoder/cases`."""
    for _, pipe in nlp.pipeline:
        if hasattr(pipe.model, "blocks"):
            modules = {name: block.module for name, block in pipe.model.blocks.items()}
        else:
            modules = {"transformer": pipe.model.transformer}
        for block, module in modules.items():
            yield from ((f"{block}/{name}", x) for name, x in module.named_parameters())


def update(folder, case, drop=0.0):
    """Update a pipeline, and return its loss and the gradient of each weight."""
    nlp = spacy.load(folder)
    for name, weight in named_weights(nlp):
        torch.manual_seed(zlib.crc32(name.encode()))
        weight.data *= 1 + 1e-3 * torch.randn(weight.shape).to(weight.device)
    torch.manual_seed(0)
    losses = nlp.update(examples_of(nlp, CASES[case]), sgd=False, drop=drop)
    gradients = {
        name: torch.zeros_like(weight) if weight.grad is None else weight.grad.to_dense()
        for name, weight in named_weights(nlp)
    }
    return losses[nlp.pipe_names[-1]], gradients


def summary(folder, case):
    """Give the loss, and for each layer the length of its gradient and one projection of it."""
    (loss, gradients), layers = update(folder, case), defaultdict(list)
    for name, gradient in gradients.items():
        layers[_LAYER.match(name)[0]].append(gradient.cpu().flatten().double())
    numbers = {"loss": [loss, 0.0]}
    for name, parts in layers.items():
        gradient = torch.cat(parts)
        direction = torch.arange(len(gradient), dtype=torch.double).square().sin()
        numbers[name] = [gradient.norm().item(), (gradient @ direction).item()]
    return {name: [float(f"{x:.6g}") for x in pair] for name, pair in numbers.items()}


def main(folder, names):
    from spacy_promptner.weights import precision

    precision._cpu_has_bfloat16 = lambda: False
    rows = []
    for name in names:
        with TemporaryDirectory() as place, tarfile.open(folder / f"{name}.tar.xz") as archive:
            archive.extractall(place, filter="data")
            for case in CASES:
                rows.append(f' "{name}/{case}": {json.dumps(summary(Path(place, name), case))}')
    (folder / "updates.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
