"""What `annotate` and `select` share: their options, and running a job to its end."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..annotate.settings import Workers
from ..data.writers import Tool, task_files
from ..util.atomic import check_apart, check_outputs, locked, recover
from ..util.gpus import check_gpu
from ..util.process import set_up
from ..util.terminal import show
from .reading import QUOTES_HELP

if TYPE_CHECKING:
    from ..annotate.annotator import Annotator
    from ..annotate.inputs import Inputs
    from ..annotate.journal import Journal
    from ..annotate.worker import Work

Texts = Annotated[Path, Argument(help="A file of texts or of annotations, or a folder.")]
Resume = Annotated[bool, Option("--resume", help="Go on from where a job stopped.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier job's.")]
Lines = Annotated[bool, Option("--lines", help="Each line of a .txt file is a text.")]
Format = Annotated[str | None, Option(help="Take the texts of a corpus in this format.")]
Quotes = Annotated[str | None, Option(help=QUOTES_HELP, show_default="from the content")]
TextField = Annotated[str, Option(help="The field to read.")]
SpansField = Annotated[str, Option(help="The field to add.")]
MaxCharacters = Annotated[int, Option(min=1, help="Reject a longer text.")]


@contextmanager
def reserved(
    output: Path, tool: Tool | None, given: list[Path | None], *, resume: bool, overwrite: bool
) -> Iterator[None]:
    """Lock OUTPUT, and refuse now whatever would keep a job from writing it.

    given: The paths that the command reads.
    """
    from ..annotate.journal import Journal
    from ..annotate.outputs import check_output, part_files

    if resume and overwrite:
        raise ValueError("--resume keeps what is written, and --overwrite does not. Give one.")
    check_apart(output, given)
    with locked(output):
        journal = Journal(output, {})
        recover(output, lambda folder: [*task_files(folder), *part_files(folder)])
        if tool:
            tool.check(output, overwrite=True)  # which the journal decides
        else:
            check_output(output, is_filled=journal.has_output)
        check_outputs(journal.files, given)
        journal.check(resume=resume, overwrite=overwrite)
        yield


def set_up_job(code: Path | None, workers: Workers) -> None:
    """Where workers predict, this process keeps its model off their GPU."""
    set_up(code, -1 if workers.are_several else workers.gpu_id)
    if workers.are_several and workers.gpu_id >= 0:
        check_gpu(workers.gpu_id)


def run_job(
    annotator: "Annotator",
    work: "Work",
    inputs: "Inputs",
    journal: "Journal",
    *,
    resume: bool,
    overwrite: bool,
    workers: Workers,
    ray: str | None = None,
    code: Path | None = None,
) -> None:
    """Call this while the output is `reserved`."""
    from ..annotate.job import compute, record

    journal.start(inputs.chunks(), resume=resume, overwrite=overwrite)
    skip = journal.progress.n_chunks
    try:
        if not journal.progress.is_complete:
            with annotator.prepared(skip):
                results = compute(
                    annotator, work, inputs, skip=skip, workers=workers, ray=ray, code=code
                )
                record(results, journal, sum(inputs.sizes.values()))
        journal.finish(work.writer)
    except (OSError, MemoryError) as error:
        cause = str(error) or "The machine ran out of memory."
        kept = f"{journal.progress.n_records:,} records are kept"
        raise OSError(f"{cause}\n{kept}. To go on, run it again with --resume.") from error


def show_rejects(journal: "Journal") -> None:
    if (done := journal.progress).n_rejected:
        show(f"Rejected: {done.n_rejected:,}. See {journal.rejects}", journal.first_reject())
        if not done.n_records:
            raise ValueError("Every record was rejected. Correct that, and add --overwrite.")
