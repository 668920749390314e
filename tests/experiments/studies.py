"""Studies on the toy images, and simulated answers to them. No person gave any of these."""

import csv

import toys

from attr_eval.cli import main

OTHER = {"left": "right", "right": "left"}


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_study(folder, manifest, *arguments):
    assert main(["study", *map(str, ["--stimuli", manifest, "--out", folder, *arguments])]) == 0
    return table(folder / "trials.csv")


def simulate(path, trials, right):
    """`right` has a list for each participant: 1 for the target, 0 for the other side, or None."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["participant", "trial", "choice"])
        for number, answers in enumerate(right):
            for row, answer in zip(trials, answers, strict=True):
                choice = {1: row["target"], 0: OTHER[row["target"]], None: ""}[answer]
                writer.writerow([f"Simulated-{number}", row["trial"], choice])
    return path


def wrong_on_apples():
    """An apple's two variants point opposite ways, so its target is the less alike candidate."""
    encoder = toys.Sees("wrong on apples", color=1, size=1, texture=1)
    plain = encoder.vector
    encoder.vector = lambda it: plain(it) * (-1 if it["class"] + it["variant"] == "apple2" else 1)
    return encoder
