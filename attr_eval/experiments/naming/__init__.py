"""Does a model name colors as people do?"""

from attr_eval.experiments.naming.experiment import Naming

EXPERIMENT = Naming()
