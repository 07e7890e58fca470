"""What a worker does, for every component and preset."""

import json

from spacy.vocab import Vocab
from support import TEXT, every_form, found

from spacy_promptner.annotate import outputs
from spacy_promptner.annotate.annotator import Annotator
from spacy_promptner.annotate.discovery import find_inputs
from spacy_promptner.annotate.settings import Settings
from spacy_promptner.annotate.worker import Work
from spacy_promptner.data.io.docbins import read_docs
from spacy_promptner.data.log import Log


@every_form
def test_every_form_reaches_a_worker_and_fills_a_docbin(trained, expected, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"id": "a", "text": TEXT}))
    (chunk,) = find_inputs(tmp_path / "in.jsonl", Settings(), Log()).chunks()
    annotator, format = Annotator.load(str(trained), None, 1000), outputs.DocBins(in_parts=False)
    (result,) = Work(Settings(), format).do(annotator.pack().unpack(), chunk)
    (tmp_path / "draft").write_bytes(result.data)
    format.finish(tmp_path / "draft", tmp_path / "out.spacy")
    (doc,) = read_docs(tmp_path / "out.spacy", Vocab())
    assert len(doc.user_data.pop("promptner.scores")["sc"]) == len(expected)
    assert (found(doc), doc.user_data) == (expected, {"id": "a"})
