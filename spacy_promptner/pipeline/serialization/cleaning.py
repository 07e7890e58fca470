"""Taking out of a pipeline's folder the words and paths that an older release left there."""

from pathlib import Path

import srsly
from spacy.language import Language

from ...util.atomic import README, scratch, write_files
from ...util.configs import read_config
from .card import write_card
from .folders import load_pipeline, save_pipeline
from .pipe import StoredPipe
from .privacy import public_copy
from .private_settings import public_config


def is_clean(folder: Path, nlp: Language) -> bool:
    """nlp: The folder's pipeline."""
    config, strings = read_config(folder / "config.cfg"), folder / "vocab/strings.json"
    needed = public_copy(nlp).vocab.strings
    saved = srsly.read_json(strings) if strings.exists() else ()
    return config == public_config(config) and all(string in needed for string in saved)


def clean(folder: Path) -> None:
    """Save a pipeline again in its place, so that it loads wherever a kill stops that."""
    nlp = load_pipeline(str(folder.resolve()))
    with scratch() as new:
        save_pipeline(nlp, new)
        saved = (path for path in new.rglob("*") if path.is_file() and path != new / README)
        files = {folder / path.relative_to(new): path.read_bytes() for path in saved}
    ours = [folder / name for name, pipe in nlp.components if isinstance(pipe, StoredPipe)]
    states = {own / "cfg": files.pop(own / "cfg") for own in ours}
    # What tells a folder that is not clean goes last, so that the next `tune` finishes the job.
    signs = {
        path: files.pop(path) for path in (folder / "config.cfg", folder / "vocab/strings.json")
    }
    write_files({path: _unchecked(state) for path, state in states.items()})
    write_files(files | states)
    for path in {own / "seen" for own in ours} - files.keys():
        path.unlink(missing_ok=True)
    write_files(signs)
    write_card(folder)


def _unchecked(state: bytes) -> bytes:
    """Leave out the checksums of the weights, so that the old files and the new both load."""
    values = srsly.json_loads(state)
    values["checksums"] = {name: x for name, x in values["checksums"].items() if name == "seen"}
    return srsly.json_dumps(values, indent=2).encode()
