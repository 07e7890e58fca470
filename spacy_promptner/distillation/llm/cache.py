"""What the LLM has said of each passage, on disk, so that nothing is paid for twice."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from uuid import uuid4

from ...util.atomic import explained
from .alignment import Mention
from .prompt import Answer

FORMAT_VERSION = 1


class ReplyCache:
    """The answers quote the user's text, so only the owner can read them, and git ignores them.

    limits: The settings that can spoil a reply. Under others, an unusable one is asked for again.
    After a server's error, which costs nothing, any later run asks again.
    """

    def __init__(self, folder: Path, limits: str) -> None:
        self.path, self._limits, self._lock = folder / "replies.sqlite", limits, Lock()
        self._run = uuid4().hex
        with explained(folder):
            if not folder.exists():
                folder.mkdir(0o700, parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
            self.path.touch(0o600)
        with self._explained():
            self._db = sqlite3.connect(self.path, timeout=60, check_same_thread=False)
        with self._transaction():
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise ValueError(
                    f"A newer spacy-promptner wrote {self.path}. Upgrade, or name another "
                    "folder with --llm-cache."
                )
            if not version:
                self._db.execute(
                    "CREATE TABLE IF NOT EXISTS answers "
                    "(key TEXT PRIMARY KEY, mentions TEXT, problem TEXT, limits TEXT)"
                )
                self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def get(self, key: str) -> Answer | None:
        with self._transaction():
            query = "SELECT mentions, problem, limits FROM answers WHERE key = ?"
            mentions, problem, limits = self._db.execute(query, [key]).fetchone() or [None] * 3
        if mentions:
            return [Mention(*row) for row in json.loads(mentions)]
        return problem if limits in (self._limits, self._run) else None

    def was_tried(self, key: str) -> bool:
        with self._transaction():
            return bool(self._db.execute("SELECT 1 FROM answers WHERE key = ?", [key]).fetchone())

    def put(self, answers: Mapping[str, Answer], *, is_error: bool) -> None:
        limits = self._run if is_error else self._limits
        rows = [
            (key, None, x, limits) if isinstance(x, str) else (key, json.dumps(x), None, None)
            for key, x in answers.items()
        ]
        with self._transaction():
            self._db.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows)

    def forget(self, keys: Iterable[str]) -> None:
        with self._transaction():
            self._db.executemany("DELETE FROM answers WHERE key = ?", ([key] for key in keys))

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, self._explained(), self._db:
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OSError(
                f"Cannot use {self.path}: {error}. Make room, delete the file if it is damaged, "
                "or name another folder with --llm-cache."
            ) from error
