from itertools import count

import pytest
from writers import mentions_of, read_docs, save


@pytest.fixture
def read(tmp_path):
    """Save a text or a folder, and read it. RETURNS: Each Doc's mentions, and the log's text."""
    numbers = count()

    def read(content, name="corpus", format=None, **options):
        folder = tmp_path / str(next(numbers))
        folder.mkdir()
        read.docs, log = read_docs(save(folder, content, name), format, None, **options)
        mentions = list(map(mentions_of, read.docs))
        return mentions, "\n".join(log.lines()).replace(f"{folder}/", "")

    return read
