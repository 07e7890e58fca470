"""What nobody has looked at must not come out of a file as "no entity"."""

from collections.abc import Sequence

from ..log import Log, quote
from . import Tool
from .tasks import Task

_KEEP = "Add --empty keep to write it all the same"


def settle_unseen(tasks: Sequence[Task], tool: Tool, log: Log) -> list[Task]:
    """Give the tasks to write, or stop where one would pass for more than it is."""
    labels = {span.label for task in tasks for span in task.spans}
    for task in tasks:
        if task.labels is not None and (missing := labels.difference(task.labels)):
            raise ValueError(
                f"{task.place} was not annotated for {quote(min(missing))}, and in {tool.name} it "
                f"would seem to have no such entity. {_KEEP}, or name the labels that every text "
                "covers with --labels."
            )
    seen = [task for task in tasks if task.is_seen]
    unseen = [task for task in tasks if not task.is_seen]
    if not unseen or tool.has_suggestions or (tool.is_editor and not seen):
        return list(tasks)
    if tool.is_editor or not seen:
        raise ValueError(
            f"{unseen[0].place} was never annotated, and in {tool.name} it would seem to have no "
            f"entity. {_KEEP}, or --empty skip to leave out the texts without a span."
        )
    for task in unseen:
        log.lost[f"texts that were never annotated, which {tool.name} cannot say"].add(task.place)
    return seen
