"""Scored trials as a table, with a row for each trial and candidate."""

from typing import Any

import numpy as np
import pyarrow as pa

from attr_eval.core.case import Case
from attr_eval.core.labels import ABSENT, Ints
from attr_eval.core.scorers import credit
from attr_eval.core.trials import Floats, Pool, Trials


def trial_table(case: Case, trials: Trials, scores: Floats) -> pa.Table:
    """Text is dictionary-encoded, which pandas and R read as categories."""
    trial, place = np.nonzero(trials.choices != ABSENT)
    order = np.argsort(trials.class_code, kind="stable")
    by_class = trials.class_code[order]
    number = np.empty(len(trials), dtype=np.int32)
    number[order] = np.arange(len(trials)) - np.searchsorted(by_class, by_class)

    def named(pool: Pool, entries: Ints) -> Any:
        used = np.bincount(entries) > 0
        names = pa.array(pool.names(np.flatnonzero(used), trials.labels, trials.attribute))
        return names.dictionary_encode().take((used.cumsum() - 1)[entries])

    zeros = np.zeros(len(trial), dtype=np.int32)
    return pa.table(
        {
            **{
                column: _coded(zeros, [value]) if isinstance(value, str) else zeros + value
                for column, value in vars(case).items()
            },
            "class": _coded(trials.class_code[trial], trials.labels.values["class"]),
            "trial": number[trial],
            "probe": named(trials.probes, trials.probe[trial]),
            "candidate": named(trials.candidates, trials.choices[trial, place]),
            "value": _coded(trials.values[trial, place], trials.value_names),
            "score": scores[trial, place],
            "is_target": place == 0,
            "credit": credit(scores)[trial, place],
            "weight": zeros + 1.0 if trials.weights is None else trials.weights[trial],
            **{column: values[trial] for column, values in trials.columns.items()},
        }
    )


def _coded(codes: Ints, names: Any) -> Any:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int32, copy=False), pa.array(names))
