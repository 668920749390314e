"""An experiment of your own: is a small red ball more like a large red one than a large green one?

    pytest -p attr_eval.plugin examples/test_color_across_sizes.py --classes quick -k clip

It gets the cache, -k, -n, --baseline, --trials and the report with no code for them.
"""

import pytest

from attr_eval import Experiment, Trials


class ColorAcrossSizes(Experiment):
    name = "across-sizes"
    title = "Color across sizes"
    description = "Does a model match an object's color when its size changes?"
    attributes = ["color"]

    def trials(self, case, labels):
        images = labels.table.reset_index(names="row")
        small, large = (images[images["size"] == size] for size in ("small", "large"))
        # Each small image, beside the large ones of the same object in every color.
        pairs = small.merge(large, on=["class", "texture", "variant"], suffixes=("", "_large"))
        same = pairs["color"] == pairs["color_large"]
        targets = pairs[same].set_index("row")["row_large"]
        distractors = pairs[~same].groupby("row").sample(random_state=case.seed)
        choices = list(zip(targets[distractors["row"]], distractors["row_large"], strict=True))
        return Trials.among_images(labels, "color", distractors["row"], choices)


@pytest.mark.cases(experiment=ColorAcrossSizes())
def test_color_across_sizes(case, verify):
    verify(case)
