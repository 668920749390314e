"""A large study with simulated answers, and the images that naming needs."""

import csv

import numpy as np
from running import attr_eval, shared
from stopwatch import evals, seconds
from toys import Pixels

from attr_eval import evaluate


def test_a_thousand_trials_and_two_hundred_participants(rendered, tmp_path, timed, record):
    study, answers, cache = tmp_path / "study", tmp_path / "simulated.csv", rendered[1]
    done = attr_eval("study", "--trials", 1000, "--out", study, cwd=tmp_path, ATTR_EVAL_CACHE=cache)
    assert done.status == 0, done.output
    choices = np.random.default_rng(0).choice(
        ["left", "right", ""], (200, 1000), p=[0.48, 0.48, 0.04]
    )
    with answers.open("w", newline="") as file:
        rows = ((who, trial + 1, choice) for (who, trial), choice in np.ndenumerate(choices))
        csv.writer(file).writerows([("participant", "trial", "choice"), *rows])

    def run(*arguments):
        model = ["--model", "cheap=python:toys:Pixels", "-k", "cheap or simulated"]
        return lambda: evals(*model, *arguments, cache=cache)

    paper, people = run(), run("--study", study, "--answers", f"simulated={answers}")
    paper(), people()
    what = "study of 1,000 trials and 200 participants, against a repeated run"
    record(what, timed(people, rounds=3), seconds(paper, rounds=3), at_most=1)


def test_the_images_of_naming(record):
    class Counting(Pixels):
        seen = 0

        def encode_images(self, images):
            self.seen += len(images)
            return super().encode_images(images)

        def encode_texts(self, prompts):
            return np.random.default_rng(0).normal(size=(len(prompts), 108))

    evaluate(model := Counting(), experiments="naming", color_survey=shared("xkcd/c3_data.json"))
    record("images embedded for naming", model.seen, 2000, at_most=1, unit="images")
