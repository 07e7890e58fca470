"""The start of a command that can train on several processes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer
from transformers.utils.logging import disable_progress_bar

from ..training.distributed.followers import follow
from ..training.distributed.team import StoppedError, join_team
from ..util.memory import keep_freed_memory
from ..util.process import set_up
from .messages import plain_messages


@contextmanager
def leading(code: Path | None, gpu_id: int) -> Iterator[None]:
    """Run the body in the leader alone. Under `torchrun`, the others train along, and then exit.

    The processes of a machine take its GPUs in order, from `gpu_id` on.
    """
    keep_freed_memory()
    disable_progress_bar()
    # The leader tells of its error before it hangs up, since that ends the others.
    with plain_messages(), join_team(on_gpus=gpu_id >= 0) as team, plain_messages():
        try:
            with team.together():
                set_up(code, gpu_id + team.local_rank if gpu_id >= 0 else -1)
            if not team.leads:
                with warnings.catch_warnings(action="ignore"):
                    follow(team)
        except StoppedError:
            if team.leads:
                raise
            raise typer.Exit(1) from None
        if team.leads:
            yield
    if not team.leads:
        raise typer.Exit
