import pytest

from spacy_promptner.util.streams import one_ahead


@pytest.mark.parametrize("count", range(5))
def test_each_item_comes_in_order_once_the_next_is_made(count):
    made = []
    items = (made.append(i) or i for i in range(count))
    seen = [(item, len(made)) for item in one_ahead(items)]
    assert seen == [(i, min(i + 2, count)) for i in range(count)]


@pytest.mark.parametrize("count", range(4))
def test_an_error_comes_after_all_the_items_before_it(count):
    def items():
        yield from range(count)
        raise KeyError("the next one")

    seen = []
    with pytest.raises(KeyError, match="the next one"):
        for item in one_ahead(items()):
            seen.append(item)
    assert seen == list(range(count))
