"""Fetch a corpus if it is missing, and verify it.

`spacy project assets` exits with 0 after a wrong checksum or a failed download, so it cannot
be the check.
"""

from pathlib import Path

import typer
from weasel.cli.assets import fetch_asset
from weasel.util import get_checksum, load_project_config

from spacy_promptner.cli.messages import plain_messages

PROJECT = Path(__file__).resolve().parents[1]


@plain_messages()
def main(corpus: str, data: Path, wanted: Path | None = None) -> None:
    """--wanted names the one file in DATA that is needed, which may be the user's own."""
    assets = load_project_config(PROJECT)["assets"]
    if wanted and all(Path(asset["dest"]) != "assets" / wanted for asset in assets):
        print(f"{data / wanted} is not a published file, so it is not verified")
        return
    expected = {}
    for asset in assets:
        name = Path(asset["dest"]).relative_to("assets")
        if corpus == (name.parent.as_posix() if "few-shot" in name.parts else name.parts[0]):
            expected[data / name] = asset["checksum"]
            if data.resolve() == PROJECT / "assets" and not (data / name).exists():
                fetch_asset(PROJECT, asset["url"], PROJECT / asset["dest"])

    if not expected:
        raise ValueError(f"The project has no files for '{corpus}'. See project/README.md.")
    problems = [
        f"{path} {'has the wrong checksum' if path.is_file() else 'is missing'}"
        for path, checksum in expected.items()
        if not path.is_file() or get_checksum(path) != checksum
    ]
    if problems:
        raise ValueError(
            f"{len(problems)} of the {len(expected)} files of {corpus} are not the published "
            f"ones: {'; '.join(problems[:3])}. Delete them and run this step again, or "
            "point --vars.data at a folder with an exact copy (see project/README.md)."
        )
    print(f"Verified {len(expected)} files of {corpus} in {data}")


if __name__ == "__main__":
    typer.run(main)
