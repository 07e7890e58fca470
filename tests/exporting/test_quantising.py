"""int8 graphs beside the float32 ones that they are made from."""

import numpy
import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import ModelProto, TensorProto, helper, numpy_helper
from support import TEXT, block_of, sequences_of

from spacy_promptner.exporting import tracing
from spacy_promptner.exporting.quantising import MeasuredGraph
from spacy_promptner.util.graphs import Graph
from spacy_promptner.util.threads import thread_count

WIDTH = 192


def dense_layer(rng, has_bias):
    """Look ids up in a table whose first channel is 50 times the others, and multiply."""
    arrays = {"table": (500, WIDTH), "weights": (WIDTH, WIDTH), "bias": (WIDTH,)}
    arrays = {name: rng.normal(size=shape).astype("float32") for name, shape in arrays.items()}
    arrays["gain"] = numpy.array([50] + [1] * (WIDTH - 1), "float32")
    arrays["weights"][0] /= 50
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("Mul", ["rows", "gain"], ["inputs"]),
        helper.make_node("MatMul", ["inputs", "weights"], ["product"]),
        helper.make_node("Add", ["product", "bias" if has_bias else "rows"], ["output"]),
    ]
    graph = helper.make_graph(
        nodes,
        "dense",
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ["a", "b"])],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, ["a", "b", WIDTH])],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    opsets = [helper.make_opsetid("", 20)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


@settings(max_examples=10)
@given(st.integers(0, 999), st.booleans())
def test_an_outlier_costs_no_accuracy_and_a_row_does_not_depend_on_its_batch(seed, has_bias):
    rng = numpy.random.default_rng(seed)
    exact = MeasuredGraph(data := dense_layer(rng, has_bias))
    exact.run({"ids": rng.integers(500, size=(8, 30))})
    small, ids = exact.quantised(), rng.integers(500, size=(3, 7))
    (wanted,), (found,) = (graph.run({"ids": ids}) for graph in (Graph(data), small))
    assert 0 < (found - wanted).std() < 0.025 * wanted.std()
    assert len(small.data) < 0.3 * len(data)
    assert small.run({"ids": ids[:1, :2]})[0] == pytest.approx(found[:1, :2], abs=1e-4)


def test_weights_have_seven_bits_so_that_no_cpu_overflows():
    exact = MeasuredGraph(dense_layer(numpy.random.default_rng(0), True))
    exact.run({"ids": numpy.arange(500)[None]})
    constants = ModelProto.FromString(exact.quantised().data).graph.initializer
    (weights,) = (numpy_helper.to_array(x) for x in constants if x.dims == [WIDTH, WIDTH])
    assert weights.dtype == "int8" and abs(weights).max() == 63


@pytest.mark.slow
def test_an_encoder_that_is_too_large_fits_with_half_its_table(released, monkeypatch):
    nlp = spacy.load(released("promptner_default"))
    encoder = block_of(nlp, "encoder")
    monkeypatch.setattr(tracing, "MAX_GRAPH_BYTES", tracing.graph_bytes(encoder, halved=True))
    feed, wanted = sequences_of(encoder, nlp.make_doc(TEXT))
    exact = MeasuredGraph(tracing.trace_encoder(encoder))
    assert 0 < abs(exact.run(feed)[0] - wanted).max() < 0.005
    assert abs(exact.quantised().run(feed)[0] - wanted).max() < 0.05


def test_calls_on_several_threads_come_back_in_order(two_threads):
    graph, feeds = Graph(dense_layer(numpy.random.default_rng(0), True)), {}
    for size in [900, 1, 500, 2, 3, 700, 4, 5, 6]:
        feeds[size] = {"ids": numpy.arange(size)[None] % 500}
    results = list(graph.run_each(feeds.items()))
    assert thread_count() == 2 and [size for size, _ in results] == list(feeds)
    assert all((found == graph.run(feeds[size])[0]).all() for size, (found,) in results)
