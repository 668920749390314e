"""How fine a difference does a model see?"""

from attr_eval.experiments.thresholds.experiment import Thresholds

EXPERIMENT = Thresholds()
