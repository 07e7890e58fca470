"""With a GPU's fixed shapes, a default network is one graph to torch's compiler."""

import pytest
import spacy
import torch
from released import updates
from spacy.util import dict_to_dot
from support import COORDINATED, TEXT, examples_of, offsets, toy_docs, unpack

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
PIPELINES = [
    ("promptner_default", 2),
    ("splitner_default", 2),
    ("added_label", 2),
    ("discontinuous", 3),
]


def load(folder, compiles):
    settings = dict_to_dot(
        {"components": spacy.util.load_config(folder / "config.cfg")["components"]}
    )
    names = [x.removesuffix("window") + "compile" for x in settings if x.endswith("encoder.window")]
    return spacy.load(folder, config=dict.fromkeys(names, compiles))


def results(nlp):
    docs = [nlp(text) for text in (TEXT, COORDINATED)]
    scores = [dict(zip(offsets(x), x.spans["sc"].attrs["scores"], strict=True)) for x in docs]
    losses = nlp.update(examples_of(nlp, toy_docs(5)), sgd=False)
    gradients = [x.grad.to_dense() for _, x in updates.named_weights(nlp) if x.grad is not None]
    return scores, sum(losses.values()), torch.cat([x.flatten() for x in gradients])


@pytest.mark.parametrize(("name", "version"), PIPELINES)
def test_a_network_is_one_graph_to_predict_and_one_to_learn(name, version, tmp_path, monkeypatch):
    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    def compile_whole(network, *, dynamic, mode):
        return compile(network, dynamic=dynamic, fullgraph=True, backend=backend)

    graphs, compile, folder = [], torch.compile, unpack(name, tmp_path, version)
    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", compile_whole)
    (scores, loss, gradient), compiled = (results(load(folder, x)) for x in (False, True))
    assert len(graphs) == 2 and all(scores)
    assert compiled[0] == [pytest.approx(own, abs=1e-4) for own in scores]
    assert compiled[1] == pytest.approx(loss, rel=1e-3)
    assert (compiled[2] - gradient).norm() < 1e-2 * gradient.norm()
