"""Runs with chosen numbers, for testing what is made of them."""

import statistics

from attr_eval.core.case import Task
from attr_eval.core.measurement import Measurement, ValueResult
from attr_eval.core.rows import CaseResult
from attr_eval.core.run import ClassRecord, ImagesRecord, ProtocolRecord, Run
from attr_eval.core.statistics import margin
from attr_eval.stimuli.design import CLASSES


def measurement(per_class, per_value=None, **more):
    """`per_class` is a table or one number for all; `per_value` holds accuracy and share chosen."""
    if not isinstance(per_class, dict):
        per_class = dict.fromkeys(CLASSES, per_class)
    return Measurement(
        value=statistics.fmean(per_class.values()),
        margin=margin(list(per_class.values())),
        trials=500 * len(per_class),
        per_class=per_class,
        per_value={
            value: ValueResult(
                trials=9, accuracy=right, margin=0, predicted=share, predicted_margin=0
            )
            for value, (right, share) in (per_value or {}).items()
        },
        **{"chance": 25, **more},
    )


def images(origin="paper", classes=CLASSES):
    record = ClassRecord(count=108, labels="l", content="c")
    return ImagesRecord(
        origin=origin, settings={}, attributes=[], classes=dict.fromkeys(classes, record)
    )


def run_of(measurements: dict[Task, Measurement], seeds=(0,), **more):
    cases = [
        CaseResult(case=task.at(seed), outcome="passed", verdict="no range", measurement=measured)
        for task, measured in measurements.items()
        for seed in seeds
    ]
    protocol = ProtocolRecord(version=1, prompt="{value} {class}")
    return Run(created="2027-01-01T00:00:00", commands=[], protocol=protocol, cases=cases, **more)
