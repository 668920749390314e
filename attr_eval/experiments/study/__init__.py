"""The same two-choice trials for people and for models."""

from attr_eval.experiments.study.experiment import SameTrials

EXPERIMENT = SameTrials()
