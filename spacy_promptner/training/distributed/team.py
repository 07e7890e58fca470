"""The processes that `torchrun` has started to train one model, and what passes between them."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

# A process that ends closes its connections, which the others notice at once. These limits are
# for a machine that falls silent.
_FOR_A_STEP = timedelta(minutes=30)
_FOR_THE_LEADER = timedelta(days=7)  # it reads, evaluates, and has a teacher label
_REPORTED = (ValueError, OSError, ImportError, FloatingPointError, torch.OutOfMemoryError)


class StoppedError(ConnectionError):
    pass


class Team(NamedTuple):
    """Process 0 leads: it alone prints, evaluates and saves. By default it has no followers.

    local_rank: This process's number on its own machine. group: torch's, for the steps.
    """

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    group: Any = None

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def from_leader(self, value: Any = None) -> Any:
        """Give every process the leader's value, however long it takes to have one."""
        box = [value]
        if self.size > 1:
            with connected():
                dist.broadcast_object_list(box, src=0)
        return box[0]

    def gather(self, value: Any) -> list[Any]:
        """Give every process the values of all."""
        values = [value] * self.size
        if self.size > 1:
            with connected():
                dist.all_gather_object(values, value, self.group)
        return values

    @contextmanager
    def together(self) -> Iterator[None]:
        """Do something in every process. If any of them fails, the leader raises its error."""
        failure = None
        try:
            yield
        except _REPORTED as error:
            if self.size == 1:
                raise
            kind = next(kind for kind in _REPORTED if isinstance(error, kind))
            failure = kind(f"In process {self.rank}: {error}" if self.rank else str(error))
        for failure in filter(None, self.gather(failure)):  # noqa: B020
            if not self.leads:
                self.from_leader()  # or torchrun would stop the leader before it has told the user
            raise failure


ALONE = Team()
_JOINED = ContextVar("team", default=ALONE)


def current_team() -> Team:
    return _JOINED.get()


@contextmanager
def join_team(*, on_gpus: bool) -> Iterator[Team]:
    """Connect to the other processes, if `torchrun` has started any."""
    size = int(os.environ.get("WORLD_SIZE", 1))
    if size == 1 or not (dist.is_available() and dist.is_torchelastic_launched()):
        yield ALONE
        return
    if int(os.environ["LOCAL_WORLD_SIZE"]) == size and sys.platform != "win32":
        # They send each other pickles, so nothing outside this machine should reach them.
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, "lo0" if sys.platform == "darwin" else "lo")
    has_nccl = on_gpus and dist.is_nccl_available() and torch.cuda.is_available()
    with connected():
        dist.init_process_group("gloo", timeout=_FOR_THE_LEADER)
        group = dist.new_group(
            backend="cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=_FOR_A_STEP
        )
    token = _JOINED.set(Team(dist.get_rank(), size, int(os.environ["LOCAL_RANK"]), group))
    try:
        yield current_team()
    except BaseException:
        if not has_nccl:  # which would wait for the others, while they wait for this one to end
            dist.destroy_process_group()
        raise
    finally:
        _JOINED.reset(token)
    dist.destroy_process_group()


@contextmanager
def connected() -> Iterator[None]:
    """Explain a failure to reach the other processes."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except dist.DistBackendError as error:  # NCCL's, and maybe this process's own
        raise OSError(f"The processes cannot exchange their gradients: {error}") from error
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise StoppedError(f"Another process has stopped, or cannot be reached: {cause}") from error
