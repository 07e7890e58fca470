"""The YAML file that describes the labels."""

import pytest
from support import ROOT
from writers import save

from spacy_promptner.core.entities import Entity
from spacy_promptner.distillation.llm.descriptions import read_descriptions

FULL = """\
# Ours
PER: a person  # or several
LOC:
  description: >
    a place,
    of any size
  examples: [Oslo, the coast]
Guidelines:
  - Keep titles.
  - No pronouns.
examples:
  - text: The mayor of Oslo left Oslo.
    entities:
      - PER: The mayor of Oslo
      - loc: [Oslo]
  - text: It rained.
"""


def read(tmp_path, content):
    return read_descriptions(save(tmp_path, content, "labels.yaml"))


@pytest.mark.parametrize(
    "content", [FULL, "\ufeff" + FULL.replace("\n", "\r\n\r\n", 2), FULL.encode("utf-16")], ids=len
)
def test_a_file_has_labels_guidelines_and_examples(content, tmp_path):
    labels, guidelines, examples = read(tmp_path, content)
    place = 'a place, of any size (for example: "Oslo", "the coast")'
    assert labels == {"PER": "a person", "LOC": place}
    assert guidelines == "Keep titles.\nNo pronouns."
    entities = [Entity(0, 17, "PER"), Entity(13, 17, "LOC"), Entity(23, 27, "LOC")]
    assert examples == [("The mayor of Oslo left Oslo.", entities), ("It rained.", [])]


def test_the_manuals_file_is_read(tmp_path):
    page = (ROOT / "docs/distill.md").read_text(encoding="utf-8")
    labels, _, (example,) = read(tmp_path, page.partition("```yaml\n")[2].partition("```")[0])
    assert list(labels) == ["PER", "LOC"] and len(example.entities) == 3


def test_every_label_and_description_stays_the_string_that_was_typed(tmp_path):
    typed = {"NO": "yes", "null": "1.10", "010": "2001-01-01", "examples": "~"}
    content = "labels:\n" + "".join(f"  {label}: {text}\n" for label, text in typed.items())
    assert read(tmp_path, content).labels == typed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing\n", "it has no label"),
        ("guidelines: Be brief.\n", "it has no label"),
        ("PER:a person\n", "line 1: this lacks a colon, a space"),
        ("- PER\n- LOC\n", "line 1: this lacks a colon.*`PER: a person`"),
        ("PER:\ta person\n", "line 1: .*There is a tab"),
        ("PER: a\nLOC:\u00a0a place\n", "There is a no-break space"),
        ("PER\uff1aa person\n", "line 1: .*There is a full-width colon"),
        ("```yaml\nPER: a person\n```\n", "line 1: .*There is a fence"),
        ("PER: a person\nguideline: Be brief.\n", "line 2: is 'guideline' a label"),
        ("PER: a person\nGUIDELINES: a title\n", "line 2: is 'GUIDELINES' a label"),
        ("labels:\n- name: PER\n  description: a person\n", "line 3: `description` belongs"),
        ("PER, LOC: a name\n", "line 1: 'PER, LOC' holds a comma"),
        ("PER: a person\nLOC:\n", "line 2: 'LOC' has no description"),
        ("PER: a person\nper: another\n", "line 2: 'per' is given twice"),
        ("PER: a person\nLOC: a place: Oslo\n", "line 2: this cannot be read as YAML"),
        ("TAG: such as #oslo\n", "line 1: YAML ends this text at the #"),
        ("PER: !!python/object/apply:os.getcwd []\n", "line 1: this cannot be read as YAML"),
        ("PER: &a a person\nLOC: *a\n", "line 1: this cannot be read as YAML"),
        ("PER: [a, b]\n", "line 1: a text belongs here"),
        ("PER:\n  descripton: a person\n", "line 2: this has 'descripton'"),
        ("labels:\n  PER: a person\nLOC: a place\n", "line 3: 'LOC' stands beside `labels`"),
        ("PER: a\nexamples: [Ada]\n", "line 2: .* Give it a `text`"),
        ("PER: a\nexamples:\n- text: Ada\n  entities: {LOC: Ada}\n", "line 4: 'LOC' is none of"),
        ("PER: a\nexamples:\n- text: Adam\n  entities: {PER: Ada}\n", "line 4: 'Ada' is not in"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(content, message, tmp_path):
    with pytest.raises(ValueError, match=f"labels.yaml.*{message}"):
        read(tmp_path, content)
