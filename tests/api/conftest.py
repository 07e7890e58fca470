import pytest
import spacy


@pytest.fixture
def brief(encoder):
    """The keywords for a run of two updates."""
    return {"encoder": encoder, "overrides": {"training.max_steps": 2}}


@pytest.fixture
def model(released):
    return spacy.load(released("promptner_default"))
