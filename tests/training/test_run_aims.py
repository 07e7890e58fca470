"""`train` and `distill` with an aim."""

import re

import pytest
import spacy
import srsly
from spacy.tokens import Span
from support import cli, drawn_gold, examples_of, fail_on_call, toy_docs, unsure

import spacy_promptner
from spacy_promptner.core.aims import Aim, Aimed, Standing
from spacy_promptner.data.io.docbins import write_docs
from spacy_promptner.pipeline.base import SpanPipe
from spacy_promptner.training.aims import merit
from spacy_promptner.training.trainer import loop

pytestmark = pytest.mark.xdist_group("aims")
AIM = Aim("recall", {"PER": 0.85})
# The weights hardly move, so the source's drawn gold suits every checkpoint.
BRIEF = {"training.max_steps": 4, "training.eval_frequency": 2}
BRIEF |= {"training.optimizer.learn_rate.peak": 1e-7}
FLAGS = [f"--{name}={value}" for name, value in BRIEF.items()]


@pytest.fixture(scope="module")
def source(released):
    return unsure(released("promptner_default"))


@pytest.fixture(scope="module")
def data(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aims")
    write_docs(toy_docs(12, seed=9), folder / "train.spacy")
    write_docs(drawn_gold(source, 200), folder / "dev.spacy")
    return folder / "train.spacy", folder / "dev.spacy"


@pytest.fixture(scope="module")
def aimed(source, data):
    output = data[0].with_name("aimed")
    said = cli(
        "promptner", "train", *data, output, "--from", source, *FLAGS, "--min-recall=PER=.85"
    )
    assert said.splitlines()[-1].startswith("The aim, a recall of 85% for PER, is met")
    return output / "model-best"


def pipe_of(model):
    return spacy.load(model).get_pipe("promptner")


def test_the_best_checkpoint_meets_the_aim_by_the_scores_that_it_saves(aimed, source):
    nlp = spacy.load(aimed)
    pipe = nlp.get_pipe("promptner")
    assert (pipe.cfg["aim"], list(pipe.label_thresholds)) == (AIM, ["PER"])
    recall = nlp.evaluate(examples_of(nlp, drawn_gold(source, 200)))["spans_sc_per_type"]["PER"][
        "r"
    ]
    saved = nlp.meta["performance"]["spans_sc_per_type"]["PER"]["r"]
    assert 0.88 < saved == pytest.approx(recall, abs=0.01)  # less the sentences that it trained on
    assert "for PER. It is met" in (aimed / "README.md").read_text()


def test_a_checkpoint_that_meets_the_aim_beats_any_that_misses_it():
    def ranked(f1, assured):
        return merit(f1, Aimed(0.5, {}, (Standing(None, 0.9, 0.95, assured, 100, None),)))

    ranks = [ranked(0.8, 0.9), ranked(0.1, 0.99), ranked(1, 0.899), ranked(0.7, 0.89)]
    ranks += [ranked(0.6, 0.89), ranked(0.7, 0.8), ranked(0, 0)]
    assert ranks == sorted(set(ranks), reverse=True)
    assert ranks[-1] >= -1  # what a run starts from


@pytest.mark.slow
def test_a_later_checkpoint_that_misses_the_aim_is_not_the_best(
    source, data, tmp_path, monkeypatch
):
    meet_aim, calls = loop.tune_for_aim, []

    def harder(sweep, aim, *others):
        """Miss at the second checkpoint, and with a better F1."""
        calls.append(found := meet_aim(sweep, aim, *others))
        missed = (found.standings[0]._replace(assured=0.8),)
        return found if len(calls) == 1 else Aimed(sweep.best_threshold(), {}, missed)

    monkeypatch.setattr(loop, "tune_for_aim", harder)
    cli("promptner", "train", *data, tmp_path, "--from", source, *FLAGS, "--min-recall", 0.96)
    best, last = (spacy.load(tmp_path / f"model-{x}") for x in ("best", "last"))
    assert best.meta["performance"]["spans_sc_f"] < last.meta["performance"]["spans_sc_f"]
    assert best.get_pipe("promptner").threshold == calls[0].threshold


@pytest.mark.slow
def test_from_keeps_the_aim_unless_it_is_replaced_or_dropped(aimed, data):
    def cfg(**options):
        nlp = spacy_promptner.train(*data, source=aimed, overrides=BRIEF, quiet=True, **options)
        pipe = nlp.get_pipe("promptner")
        return pipe.cfg["aim"], list(pipe.label_thresholds)

    assert cfg() == (AIM, ["PER"])
    assert cfg(min_precision=0.75) == (Aim("precision", {None: 0.75}), [])
    assert cfg(min_recall="none") == (None, [])


@pytest.mark.slow
def test_a_branch_leaves_the_old_labels_thresholds_and_their_goals_met(aimed, tmp_path):
    docs = toy_docs(40, seed=5)
    for doc in docs:
        doc.spans["sc"] = [Span(doc, x.i, x.i + 1, "TIME") for x in doc if x.text == "noon"]
    write_docs(docs[:20], new := tmp_path / "new.spacy")
    write_docs(docs[20:], dev := tmp_path / "dev.spacy")
    flags, model = ["--annotated-labels", "TIME"], tmp_path / "out/model-best"
    old = pipe_of(aimed).threshold
    for command in ["train", new, dev, model.parent, "--from", aimed, *FLAGS], ["tune", model, dev]:
        assert "for PER, is met" in cli("promptner", *command, *flags)
        assert pipe_of(model).threshold.items() > old.items()


@pytest.mark.slow
def test_a_resumed_run_keeps_its_aim_and_refuses_another(
    aimed, source, data, tmp_path, monkeypatch
):
    command = ["promptner", "train", *data, tmp_path]
    with monkeypatch.context() as patch:
        fail_on_call(patch, SpanPipe, "update", 3, KeyboardInterrupt())
        cli(*command, "--from", source, *FLAGS, "--min-recall", AIM.value, fails=True)
    for other in ["--min-recall", "none"], ["--min-precision", AIM.value]:
        assert "started with --min-recall PER=0.85" in cli(*command, "--resume", *other, fails=True)
    assert "is met" in cli(*command, "--resume")
    assert pipe_of(tmp_path / "model-best").cfg["aimed"] == pipe_of(aimed).cfg["aimed"]
    assert "is met" in cli(*command, "--resume", "--min-recall", "PER=0.850")


@pytest.mark.slow
def test_a_run_that_misses_keeps_its_model_and_says_so_last(source, data, tmp_path):
    write_docs(drawn_gold(source, 200)[:10], dev := tmp_path / "dev.spacy")
    flags = ["--from", source, *FLAGS, "--min-recall", 0.95]
    said = cli("promptner", "train", data[0], dev, tmp_path / "out", *flags)
    assert re.search(r"too small .* at least 103 entities", said)
    assert re.search(r"Warning: The aim, .* NOT met.\n.*at least 110.\nThe model is kept.*$", said)
    assert "It is NOT met" in (tmp_path / "out/model-best/README.md").read_text()
    with pytest.warns(UserWarning) as caught:
        spacy_promptner.train(
            data[0], dev, source=source, overrides=BRIEF, min_recall={"PER": 0.95}, quiet=True
        )
    assert "for PER, is NOT met" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("dev", "flags", "cause"),
    [
        ("none", ["--min-recall", 0.9], "The aim, a recall of 90% overall, needs dev data"),
        ("none", [], "The source's aim, a recall of 85% for PER, needs dev data"),
        (None, ["--min-recall", 0.9, "--min-precision", 0.9], "Give one"),
        (None, ["--min-precision", "ORG=0.9"], "names ['ORG'], but the model's labels are"),
        (None, ["--components.promptner.threshold", 0.3], "drop the aim with --min-recall none"),
    ],
)
def test_a_bad_aim_stops_at_the_start(aimed, data, dev, flags, cause, tmp_path):
    arguments = data[0], dev or data[1], tmp_path, "--from", aimed, *flags
    said = cli("promptner", "train", *arguments, fails=True)
    assert cause in said
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_distill_checks_an_aim_before_the_teacher_labels_and_then_meets_it(source, data, tmp_path):
    srsly.write_jsonl(texts := tmp_path / "raw.jsonl", [{"text": x.text} for x in toy_docs(40, 8)])
    command = ["promptner", "distill", source, texts, tmp_path / "out", "--from", source, *FLAGS]
    assert "needs dev data" in cli(*command, "--min-recall", 0.9, fails=True)
    assert "names ['ORG']" in cli(*command, "--dev", data[1], "--min-recall=ORG=.9", fails=True)
    assert not list(tmp_path.glob("out/teacher/labels-*.jsonl"))
    said = cli(*command, "--dev", data[1], "--min-recall", AIM.value)
    assert re.search(r"Saved .*\nThe aim, .* for PER, is met", said)
    assert list(pipe_of(tmp_path / "out/model-best").label_thresholds) == ["PER"]
