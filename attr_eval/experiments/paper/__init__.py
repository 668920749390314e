"""The paper's benchmark: its two protocols, its published ranges and its claims."""

from attr_eval.experiments.paper.experiment import Paper

EXPERIMENT = Paper()
