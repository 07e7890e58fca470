"""Draw F1 against speed for a stored run of speed.py.

python benchmarks/plot.py litbank docs/speed.png
"""

from pathlib import Path

import typer
from ledger import rows
from matplotlib.figure import Figure


def main(name: str, picture: Path) -> None:
    (run,) = (row for row in rows("speed") if row["run"] == {"name": name, "float32": False})
    points = {x: (row["words/s"], row["F1"]) for x, row in run["contenders"].items() if "F1" in row}
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Words a second", "ylabel": "Test F1"})
    for title, point in points.items():
        family = sorted({other.split()[0] for other in points}).index(title.split()[0])
        axes.plot(*point, "s" if " " in title else "o", color=f"C{family}", label=title)
    axes.set_title(run["cpu"], fontsize="medium")
    axes.margins(0.15)
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    typer.run(main)
