import pytest
from support import exported


@pytest.fixture
def export(trained, corpus):
    """The folder of a toy pipeline's default export, and what the command said."""
    return exported(trained, corpus[1])
