"""Write each of the package's presets out in full, to configs/."""

from pathlib import Path

from spacy_promptner.training.config.presets import list_presets, preset_text

for component, presets in list_presets().items():
    for preset in presets:
        path = Path(__file__).parents[1] / "configs" / f"{component}_{preset}.cfg"
        path.write_text(preset_text(component, preset), encoding="utf-8")
