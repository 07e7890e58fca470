"""The optimizer's moments find their weights again in a run of an older format."""

import spacy
import srsly

from spacy_promptner.models.migrations import todays_names


def test_the_moments_of_thincs_own_layers_follow_them_to_their_new_places(released):
    folder = released("splitner_listener")
    saved, model = (
        srsly.read_msgpack(folder / "splitner/model"),
        spacy.load(folder).pipeline[-1][1].model,
    )
    old = {f"splitner/{i}/W": node["name"] for i, node in enumerate(saved["nodes"])}
    new = {f"splitner/{i}/W": node.name for i, node in enumerate(model.walk()) if i}
    renamed = todays_names(saved, model.blocks, old, "splitner")
    assert {renamed[name]: old[name] for name in renamed} == new
    assert all(before != after for before, after in renamed.items())
