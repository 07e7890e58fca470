"""The public function for Ray Data. Importing it loads neither Ray nor a model."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..util.extras import require_extra
from .settings import MAX_CHARACTERS, Settings, Workers

if TYPE_CHECKING:
    from ray.data import Dataset


def annotate_dataset(
    dataset: "Dataset",
    model: str | Path,
    *,
    text_field: str = "text",
    spans_field: str = "spans",
    component: str | None = None,
    max_characters: int = MAX_CHARACTERS,
    workers: int | None = None,
    threads: int = 1,
    gpus: float = 0.0,
) -> "Dataset":
    """Add each row's spans. A row that cannot be annotated has none, and a `spans_error`.

    model: A pipeline's folder or package. Only this machine needs it.
    workers: How many hold a model. By default Ray adds them as it has work and room.
    threads, gpus: What each of them gets.
    """
    require_extra("ray", "annotate_dataset", "ray", "pyarrow")
    from .annotator import Annotator
    from .on_ray import map_dataset

    parcel = Annotator.load(str(model), component, max_characters).pack()
    settings = Settings(text_field, spans_field, max_characters)
    return map_dataset(dataset, parcel, settings, Workers(workers, threads, gpus))
