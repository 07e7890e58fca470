"""The OUTPUT of `train`: which of its files are ours, and how a new run replaces an old one.

A run is set up in a hidden folder. In an OUTPUT without models, it moves in before its first
step. Otherwise it stays hidden, where it can be resumed, and moves in after its last.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from thinc.api import Config

from ..data.reading import corpus_files
from ..pipeline.serialization.state import checksum, loading
from ..util.atomic import (
    draft_of,
    explained,
    holds,
    locked,
    move_file,
    move_folder,
    recover,
    write_files,
)
from ..util.configs import config_text, read_config
from .checkpoints import BEST, COMMAND, LAST, PRIVATE, checkpoint_files, load_state
from .splits import SPLIT_FILES

CONFIG = "config.cfg"
_HEADER = "# `spacy promptner train` wrote this file, and a new run replaces it."
_STARTING, _UNFINISHED, _FINISHED = ".starting", ".unfinished", ".finished"


class RunFolder:
    def __init__(self, output: Path, *, is_temporary: bool = False) -> None:
        self.output, self.is_temporary = output, is_temporary

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Also complete any move that a killed run was making."""
        with locked(self.output, inside=True):
            for folder in (self.output, self.output / _UNFINISHED):
                for name in (BEST, LAST):
                    recover(folder / name, checkpoint_files)
                    shutil.rmtree(draft_of(folder / name), ignore_errors=True)
                draft_of(folder / PRIVATE).unlink(missing_ok=True)
            self._move_in()
            yield

    @property
    def has_models(self) -> bool:
        return any((self.output / name).exists() for name in (BEST, LAST))

    @property
    def current(self) -> Path:
        """The folder of the latest run."""
        hidden = (self.output / name for name in (_STARTING, _UNFINISHED))
        runs = (x for x in hidden if (x / COMMAND).exists() or (x / LAST).exists())
        return next(runs, self.output)

    def command(self) -> dict[str, Any] | None:
        """Give what the latest run was started with, if it has no checkpoint yet."""
        path = self.current / COMMAND
        if not path.exists() or (self.current / LAST).exists():
            return None
        with loading(str(path)):
            return dict(json.loads(path.read_bytes()))

    def check(self, inputs: Iterable[Path], *, splits: bool) -> None:
        """Refuse a new run that would write over an input, or over a file of the user's."""
        own = self.own_files(self.output)
        names = (CONFIG, *(SPLIT_FILES if splits else ()))
        written = [self.output / name for name in (*names, BEST, LAST, _UNFINISHED)]
        for path in inputs:
            is_hit = any(holds(file, path) for file in written if file.exists())
            # The reader passes over a folder with a config, so a run may lie beside its data.
            if path.is_dir() and any(holds(path, file.parent) for file in written):
                output = self.output.resolve()
                is_hit |= any(x.resolve().is_relative_to(output) for x in corpus_files(path))
            if is_hit:
                raise ValueError(
                    f"Writing to {self.output} would change {path}. Use another OUTPUT."
                )
        for name in names:
            if (self.output / name).exists() and name not in own:
                raise ValueError(
                    f"{self.output / name} is not from an earlier run of this command, which "
                    "would write over it. Move it away, or name another OUTPUT."
                )

    @contextmanager
    def starting(self, command: dict[str, Any]) -> Iterator[Path]:
        """Yield the folder to set a run up in. Once that is done, the run is the `current` one."""
        folder = self.output / _STARTING
        is_retry = self.current == folder
        shutil.rmtree(folder / "corpus", ignore_errors=True)
        with explained(self.output):  # the models get their own modes when they move in
            folder.mkdir(0o700, parents=True, exist_ok=True)
        write_files({folder / COMMAND: json.dumps(command).encode()})
        try:
            yield folder
        except Exception:
            if not is_retry:
                shutil.rmtree(folder, ignore_errors=True)
            raise
        self.discard()
        with explained(self.output):
            folder.rename(self.output / _UNFINISHED)
        if not self.has_models:
            self.finish()

    def finish(self) -> None:
        """Let the run take the place of the earlier one."""
        if (self.output / _UNFINISHED).exists():
            with explained(self.output):
                (self.output / _UNFINISHED).rename(self.output / _FINISHED)
            self._move_in()

    def discard(self) -> None:
        shutil.rmtree(self.output / _UNFINISHED, ignore_errors=True)

    def write_config(self, folder: Path, config: Config, *, splits: bool) -> None:
        """Head it with its hash and the split's, by which a later run knows them for ours."""
        text, place = config_text(config), folder if splits else self.output
        names = SPLIT_FILES if splits else sorted(self.own_files(place) - {CONFIG})
        made = [f"# {name} {_hash((place / name).read_bytes())}" for name in names]
        header = [_HEADER, f"# {CONFIG} {_hash(text.encode())}", *made]
        write_files({folder / CONFIG: "\n".join([*header, "", text]).encode()})

    def own_files(self, folder: Path) -> set[str]:
        """Name those of the config and the split that a run wrote."""
        if not (folder / CONFIG).is_file():
            return set()
        text = (folder / CONFIG).read_text(encoding="utf-8", errors="replace")
        header, _, body = text.partition("\n\n")
        present = [name for name in SPLIT_FILES if (folder / name).is_file()]
        if header.startswith(_HEADER):
            files = {CONFIG: body.encode()} | {x: (folder / x).read_bytes() for x in present}
            own = {name for name, data in files.items() if f"# {name} {_hash(data)}" in header}
            # Edited or not, the config beside a run's models is that run's.
            return own | ({CONFIG} if (folder / LAST).exists() else set())
        try:
            state = load_state(folder)
        except ValueError:
            return set()
        if state is None or state["format"] > 1:
            return set()
        # Format 1 wrote no header. Its state has a share where a file has its hash.
        return {CONFIG, *(present if "." in state["data"][1] else ())}

    def _move_in(self) -> None:
        """Each step can be repeated. The config goes last, since it tells whose the split is."""
        new = self.output / _FINISHED
        if (new / CONFIG).exists():
            with explained(self.output):
                paths = read_config(new / CONFIG)["paths"]
                used = [Path(paths[name]) for name in ("train", "dev") if paths[name]]
                for name in self.own_files(self.output) - {CONFIG}:
                    if not any(holds(path, self.output / name) for path in used):
                        (self.output / name).unlink()
                for name in (BEST, LAST):
                    if (new / name).exists():
                        move_folder(new / name, self.output / name, checkpoint_files)
                if (self.output / LAST).exists():
                    (self.output / COMMAND).unlink(missing_ok=True)
                for name in (*SPLIT_FILES, COMMAND, PRIVATE, CONFIG):
                    if (new / name).exists():
                        (self.output / name).parent.mkdir(exist_ok=True)
                        move_file(new / name, self.output / name)
        shutil.rmtree(new, ignore_errors=True)


def _hash(data: bytes) -> str:
    return checksum(data)[:16]
