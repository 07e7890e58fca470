"""The default networks' entry points take tensors only, and export to ONNX with free sizes."""

import numpy
import onnxruntime
import pytest
import spacy
import torch
from support import TEXT, toy_docs

ENTRY_POINTS = {
    "promptner_default": ["encode", "word_features", "score_windows"],
    "splitner_default": ["encode", "word_features", "score_windows", "classify"],
}
TRACED = [TEXT, "Ada met Boris. Elsa called Femi again, 12 times.", "So the judge of Lima left"]
OTHERS = [["Ada"], [" ".join(doc.text for doc in toy_docs(70)), "Unbelievably, X-2 met Oslo."]]


class Traced(torch.nn.Module):
    def __init__(self, network, entry_point):
        super().__init__()
        self.network, self.entry_point = network, entry_point

    def forward(self, *inputs):
        return getattr(self.network, self.entry_point)(*inputs)


def calls_of(nlp, network, entry_point, texts):
    """List what the entry point is given, and what it gives, as the pipeline reads the texts."""
    calls, original = [], getattr(network, entry_point)

    def watch(*inputs):
        calls.append((tuple(each.clone() for each in inputs), original(*inputs)))
        return calls[-1][1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network, entry_point, watch)
        list(nlp.pipe(texts))
    return calls


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("form", "entry_point"), [(form, x) for form, names in ENTRY_POINTS.items() for x in names]
)
def test_onnx_runtime_gives_its_results_at_other_sizes(trained, entry_point):
    nlp = spacy.load(trained)
    modules = (shim.module for node in nlp.pipeline[0][1].model.walk() for shim in node.shims)
    (network,) = (module for module in modules if hasattr(module, entry_point))
    inputs = calls_of(nlp, network, entry_point, TRACED)[0][0]
    sizes = tuple([torch.export.Dim.AUTO] * each.ndim for each in inputs)
    names = [f"input{i}" for i in range(len(inputs))]
    program = torch.onnx.export(
        Traced(network, entry_point).eval(),
        inputs,
        input_names=names,
        dynamic_shapes=(sizes,),
        opset_version=20,
        verbose=False,
    )
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    calls = [call for texts in OTHERS for call in calls_of(nlp, network, entry_point, texts)]
    assert len(calls) >= len(OTHERS)
    for given, expected in calls:
        feed = {x.name: given[names.index(x.name)].numpy() for x in session.get_inputs()}
        results = session.run(None, feed)
        expected = [x.numpy() for x in (expected if isinstance(expected, tuple) else [expected])]
        if entry_point == "score_windows":
            assert results[0].shape == expected[0].shape
            assert likely(*results) == pytest.approx(likely(*expected), abs=1e-4)
        else:
            for result, wanted in zip(results, expected, strict=True):
                numpy.testing.assert_allclose(result, wanted, atol=1e-4)


def likely(spans, scores, mask):
    """Spans that tie may come in either order."""
    kept = mask & (scores.max(-1) > 0.1)
    return {(row, *spans[row, i]): scores[row, i].max() for row, i in numpy.argwhere(kept)}
