"""`train` honours the callbacks of a config as `spacy train` does."""

import pytest
import spacy
from spacy.util import registry
from support import cli, toy_docs, watch_updates
from writers import as_export, save


@pytest.fixture
def train(encoder, tmp_path):
    data = save(tmp_path, as_export(toy_docs(10)))
    flags = ["--encoder", encoder, "--epochs", 3]
    return lambda *more: cli("promptner", "train", data, 0.3, tmp_path / "out", *flags, *more)


def test_before_to_disk_changes_both_saved_models(train, tmp_path):
    def stamp(nlp):
        nlp.meta["stamp"] = "checked"
        return nlp

    registry.callbacks.register("test.stamp", func=lambda: stamp)
    train("--training.before_to_disk", '{"@callbacks": "test.stamp"}')
    for name in ("best", "last"):
        assert spacy.load(tmp_path / f"out/model-{name}").meta["stamp"] == "checked"


def test_an_augmenter_draws_anew_for_each_epoch(train, monkeypatch):
    seen = watch_updates(monkeypatch)
    train("--corpora.train.augmenter", '{"@augmenters": "spacy.lower_case.v1", "level": 0.5}')
    assert len(set(seen)) > len({text.lower() for text in seen})


def test_a_logger_gets_each_checkpoint_beside_the_table(train):
    steps = []

    def start(nlp, stdout, stderr):
        return lambda info: info and steps.append(info), lambda: steps.append("finished")

    registry.loggers.register("test.logger", func=lambda: start)
    assert "Time left" in train("--training.logger", '{"@loggers": "test.logger"}')
    assert steps.pop() == "finished"
    assert [info["epoch"] for info in steps] == [0, 1, 2]
    assert all(info["score"] == info["other_scores"]["spans_sc_f"] for info in steps)
    assert all(info["losses"]["promptner"] > 0 for info in steps)


def test_spacys_console_logger_works_too(train):
    assert "SPANS_SC_F" in train("--training.logger.@loggers", "spacy.ConsoleLogger.v1")
