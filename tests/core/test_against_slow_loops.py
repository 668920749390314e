"""The vectorized trials and scores, against loops that follow the protocol's wording."""

import itertools
import random
import statistics
from collections import Counter

import numpy as np
import pytest
from toys import MEANINGS, Sees, design, direction, write_set

from attr_eval import evaluate
from attr_eval.experiments.paper import EXPERIMENT as PAPER
from attr_eval.models.catalog import spec_of_object
from attr_eval.options import RunOptions
from attr_eval.runner.direct import open_session

ATTRIBUTES = ("color", "size", "texture")
ENCODER = Sees(class_=0.3, color=0.25, size=0.2, texture=0.2, variant=0.3, id=1.5)


def unit(vector):
    return vector / np.linalg.norm(vector)


def share(probe, candidates):
    cosines = [float(probe @ candidate) for candidate in candidates]
    winners = [cosine >= max(cosines) - 1e-6 for cosine in cosines]
    return winners[0] / sum(winners)


def prompt_vector(value, class_name):
    return unit(direction(class_name) + (direction(MEANINGS.get(value, value)) if value else 0))


def same(first, second, columns):
    return all(first[column] == second[column] for column in columns)


def tasks_on(manifest):
    specs = {"model": spec_of_object(ENCODER, "model")}
    with open_session(RunOptions(stimuli=str(manifest)), specs) as session:
        return {task: PAPER.labels(task, session.harness) for task in PAPER.tasks(session.harness)}


class Loops:
    """Takes only the random choices from the product, and checks that each one is allowed."""

    def __init__(self, case, labels):
        self.case, self.trials = case, PAPER.trials(case, labels)
        self.values = labels.values[case.attribute]
        self.rows = [{**image.labels, "id": int(image.name[:-4])} for image in labels.images]
        self.vectors = {row["id"]: unit(ENCODER.vector(row)) for row in self.rows}
        self.others = [c for c in ("class", *ATTRIBUTES) if c != case.attribute]

    def accuracy(self):
        shares = {}
        for trial in range(len(self.trials)):
            query, won = getattr(self, self.case.protocol)(trial)
            value = query[self.case.attribute] if self.case.protocol == "described" else ""
            shares.setdefault(query["class"], {}).setdefault(value, []).append(won)
        means = (statistics.fmean(map(statistics.fmean, it.values())) for it in shares.values())
        return 100 * statistics.fmean(means)

    def prototype(self, members):
        return unit(sum(self.vectors[row["id"]] for row in members))

    def prompt(self, row, value):
        is_class = self.case.attribute == "class"
        return prompt_vector("", value) if is_class else prompt_vector(value, row["class"])

    def described(self, trial):
        attribute, query = self.case.attribute, self.rows[self.trials.probe[trial]]
        present = self.trials.choices[trial] >= 0
        values = [self.values[code] for code in self.trials.values[trial][present]]
        assert values[0] == query[attribute]
        assert len(set(values)) == len(values) > 1
        if self.case.mode == "textvision":
            candidates = [self.prompt(query, value) for value in values]
        else:
            allowed = [
                [
                    row
                    for row in self.rows
                    if row[attribute] == value
                    and (attribute == "class" or row["class"] == query["class"])
                    and not same(row, query, [*self.others, "variant"])
                ]
                for value in values
            ]
            entries = self.trials.choices[trial][present]
            drawn = [[self.rows[at] for at in self.trials.candidates.rows(it)] for it in entries]
            for members, rows in zip(drawn, allowed, strict=True):
                assert len({row["id"] for row in members}) == min(map(len, allowed))
                assert all(row in rows for row in members)
            candidates = map(self.prototype, drawn)
        return query, share(self.vectors[query["id"]], candidates)

    def released(self, trial):
        attribute = self.case.attribute
        query, *distractors = shown = [
            self.rows[at] for at in self.trials.choices[trial] if at >= 0
        ]
        assert len({row["id"] for row in shown}) == len(shown) > 1
        assert all(distractor[attribute] != query[attribute] for distractor in distractors)
        if attribute in {"color", "class"}:
            assert len({row[attribute] for row in shown}) == len(shown)
        if attribute != "class":
            assert all(same(distractor, query, self.others) for distractor in distractors)

        if self.case.mode == "textvision":
            if self.case.adjective:
                assert query["size"] == MEANINGS[self.case.adjective]
            if attribute == "class":
                alike = {row["class"] for row in self.rows if same(row, query, ["color", "size"])}
                assert len(alike) < 4 or all(same(r, query, ["color", "size"]) for r in distractors)
            probe = self.prompt(query, query[attribute])
        elif attribute == "class":
            members = [self.rows[at] for at in self.trials.probes.rows(self.trials.probe[trial])]
            colors = {row["color"] for row in self.rows if row["class"] == query["class"]}
            assert sorted(row["color"] for row in members) == sorted(colors)
            assert query not in members
            assert all(row["class"] == query["class"] for row in members)
            probe = self.prototype(members)
        else:
            cell = [row for row in self.rows if same(row, query, ["class", *ATTRIBUTES])]
            probe = self.prototype(row for row in cell if row is not query)
        return query, share(probe, [self.vectors[row["id"]] for row in shown])


@pytest.mark.parametrize(("seed", "kept"), [(0, 1), (1, 0.75), (2, 0.4)])
def test_scores_equal_a_slow_loop_on_whole_and_ragged_sets(tmp_path, seed, kept):
    whole = design(classes="vwxyz", colors=["red", "blue", "gray", "pink", "brown"])
    manifest = write_set(tmp_path, random.Random(seed).sample(whole, int(kept * len(whole))))
    measured = evaluate(ENCODER, stimuli=manifest, seeds=seed)
    tasks = tasks_on(manifest)
    assert len(tasks) == len(measured) == 19
    for task, accuracy in zip(tasks, measured.accuracy, strict=True):
        expected = Loops(task.at(seed), tasks[task]).accuracy()
        assert accuracy == pytest.approx(expected, abs=1e-3), task.id


def test_released_color_matches_the_mean_over_every_possible_trial(tmp_path):
    rows = design(colors=["red", "blue", "gray", "pink", "brown"], textures=["smooth"])
    vectors = [unit(ENCODER.vector({**row, "id": at})) for at, row in enumerate(rows)]
    cells = {}
    for row, vector in zip(rows, vectors, strict=True):
        cells.setdefault((row["class"], row["size"]), {}).setdefault(row["color"], []).append(
            vector
        )
    shares = [
        share(probe, [query, *distractors])
        for group in cells.values()
        for color, cell in group.items()
        for query, probe in itertools.permutations(cell)
        for colors in itertools.combinations(group.keys() - {color}, 3)
        for distractors in itertools.product(*(group[other] for other in colors))
    ]
    measured = evaluate(
        ENCODER, stimuli=write_set(tmp_path, rows), attributes="color", modes="prototype",
        protocols="released",
    )  # fmt: skip
    # 6,000 trials leave a standard error of 0.6 points.
    assert measured.accuracy.mean() == pytest.approx(100 * statistics.fmean(shares), abs=2)


def test_trials_are_spread_evenly_over_the_untested_labels(toy_set):
    for task, labels in tasks_on(toy_set).items():
        if task.protocol == "released":
            trials = PAPER.trials(task.at(0), labels)
            queries = [labels.images[at].labels for at in trials.choices[:, 0]]
            per_class = set(Counter(query["class"] for query in queries).values())
            assert per_class == {173 if task.attribute == "class" else 500}
            if task.attribute != "class":
                others = [name for name in ("class", *ATTRIBUTES) if name != task.attribute]
                groups = Counter(tuple(query[name] for name in others) for query in queries)
                assert len(groups) == 4 * {"color": 6, "size": 18, "texture": 27}[task.attribute]
                assert max(groups.values()) - min(groups.values()) <= 1
