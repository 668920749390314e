"""Fit the distance between a class's variants, and show how Figure 5 depends on it.

docs/rendering.md gives the method and the results. The images and embeddings stay in your cache.
"""

import argparse
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from attr_eval import evaluate
from attr_eval.stimuli.design import ATTRIBUTES, CLASSES, SIZES, TEXTURES
from attr_eval.stimuli.rendering.collection import RenderedSource
from attr_eval.stimuli.rendering.settings import RenderSettings

ROOT = Path(__file__).parent.parent
TABLE, PLOT = ROOT / "docs/distance.csv", ROOT / "docs/distance.png"
MODELS = {"clip": ("CLIP", "#0072b2", "o"), "siglip": ("SigLIP", "#d55e00", "s")}
SUBSET = sorted(CLASSES)[::7]
NEAR, FAR, GUESS = 40, 55, 64  # The distances that the fit measures.
MODELLED = "modelled"


def accuracies(model, stimuli, classes, attributes):
    """Percent correct by prototype under `released`, as the mean of the three seeds."""
    chosen = {"classes": classes, "attributes": attributes}
    rows = evaluate(model, stimuli=stimuli, modes="prototype", protocols="released", **chosen)
    return rows.groupby("attribute").accuracy.mean()


def settings_file(folder, distance):
    path = Path(folder, "settings.toml")
    line = f'variants = "{MODELLED}"' if distance == MODELLED else f"distance = {distance}"
    path.write_text(line, "utf-8")
    return path


def sample_file(folder, distance):
    """A manifest of every class, each in two of its six combinations of size and texture.

    A color trial stays within one combination, and the classes take turns with them, so this
    estimates the whole set's accuracy from a third of its images.
    """
    kept = {
        (name, SIZES[turn % 3], TEXTURES[turn % 2])
        for at, name in enumerate(CLASSES)
        for turn in (at, at + 1)
    }
    rows = [
        {"path": image.path, **image.labels}
        for image in RenderedSource(RenderSettings(distance=distance)).load(CLASSES).images
        if (image.label("class"), image.label("size"), image.label("texture")) in kept
    ]
    path = Path(folder, "manifest.csv")
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


def published():
    figures = pd.read_csv(ROOT / "fixtures/paper_figures.csv")
    return figures[figures.source == "Figure 5"].set_index(["model", "attribute"]).percent


def fit(folder):
    """Fit the distance to CLIP's color by prototype, and measure nothing else."""

    def color(stimuli, distance, classes):
        found = accuracies("clip", stimuli(folder, distance), classes, "color")["color"]
        print(f"{distance}°, {len(classes)} classes: {found:.2f}", flush=True)
        return found

    near, far = (color(settings_file, distance, SUBSET) for distance in (NEAR, FAR))
    slope = (far - near) / (FAR - NEAR)
    miss = color(sample_file, GUESS, CLASSES) - published()["clip", "color"]
    print(f"distance = {GUESS - miss / slope:.0f}")


def sweep(folder):
    """Measure the rows that docs/distance.csv lacks, and plot. Delete it to measure them all."""
    table = pd.read_csv(TABLE, dtype={"distance": str}) if TABLE.exists() else pd.DataFrame()
    done = {(row.distance, row.model) for row in table.itertuples()}
    for model in MODELS:
        for distance in map(str, (20, 45, f"{RenderSettings().distance:g}", MODELLED)):
            if (distance, model) not in done:
                found = accuracies(model, settings_file(folder, distance), SUBSET, ATTRIBUTES)
                row = pd.DataFrame([{"distance": distance, "model": model, **found.round(2)}])
                table = pd.concat([table, row]).sort_values(["model", "distance"])
                table.to_csv(TABLE, index=False)
    plot()


def plot():
    """Draw docs/distance.png from docs/distance.csv."""
    table, paper = pd.read_csv(TABLE, dtype={"distance": str}), published()
    # The modelled pairs have no distance, so they stand apart, at the right.
    ticks = sorted(float(each) for each in set(table.distance) - {MODELLED})
    apart, default = ticks[-1] + 16, RenderSettings().distance
    figure, panels = plt.subplots(1, 3, figsize=(10, 4), sharey=True, layout="constrained")
    for panel, attribute in zip(panels, ATTRIBUTES, strict=True):
        panel.axvline(default, color="#dddddd", linewidth=5, label=f"the default, {default:g}°")
        for model, (name, color, marker) in MODELS.items():
            found = table[table.model == model].set_index("distance")[attribute]
            turned = found.drop(MODELLED).rename(float).sort_index()
            panel.plot(turned, color=color, marker=marker, label=name)
            panel.plot(apart, found[MODELLED], color=color, marker=marker)
            label = f"{name} in the paper"
            panel.axhline(paper[model, attribute], color=color, linestyle="--", label=label)
        labelled = range(20, int(ticks[-1]) + 1, 20)
        panel.set_xticks(
            [*labelled, apart], [*(f"{each}°" for each in labelled), "modelled\npairs"]
        )
        panel.set(title=attribute.capitalize(), ylim=(0, 102), xlim=(ticks[0] - 5, apart + 8))
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Accuracy by prototype, released protocol (%)")
    panels[1].set_xlabel("Distance between the two variants")
    panels[2].legend(loc="lower left", frameon=True, framealpha=1, edgecolor="white")
    figure.supxlabel(f"{len(SUBSET)} of the 67 classes: {', '.join(SUBSET)}", fontsize="small")
    figure.savefig(PLOT, dpi=130, metadata={"Software": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["fit", "sweep"])
    step = {"fit": fit, "sweep": sweep}[parser.parse_args().step]
    with tempfile.TemporaryDirectory() as scratch:
        step(scratch)
