"""Turn the `cases` marker into tests, put them in order, and tell the controller the plan."""

from collections.abc import Callable

import pytest

from attr_eval.core.case import DEFAULT_EXPERIMENT, Case
from attr_eval.errors import AttrEvalError, OptionError
from attr_eval.experiments import builtin
from attr_eval.measuring.experiment import Experiment
from attr_eval.models.catalog import BASELINE_MODELS
from attr_eval.plugin.channel import Message
from attr_eval.plugin.worker import Worker
from attr_eval.runner.session import Check

USAGE = "Write @pytest.mark.cases(where=lambda case: ..., experiment=...)."


def subject_of(item: pytest.Item) -> Case | Check | None:
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return next((value for value in parameters if isinstance(value, Case | Check)), None)


class Selector:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._refusal = ""
        self._offered: list[Case] = []

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if marker := metafunc.definition.get_closest_marker("cases"):
            cases = []
            try:
                if marker.args or marker.kwargs.keys() - {"where", "experiment", "optional"}:
                    raise OptionError(
                        f"{metafunc.function.__name__}: `cases` takes keywords. {USAGE}"
                    )
                if not self._refusal:
                    cases = self._cases(metafunc.function.__name__, **marker.kwargs)
            except AttrEvalError as error:
                self._refusal = str(error)
            self._offered += cases
            metafunc.parametrize("case", cases, ids=[case.id for case in cases])

    def _cases(
        self,
        test: str,
        where: Callable[[Case], object] | None = None,
        experiment: Experiment | str | None = None,
        optional: bool = False,
    ) -> list[Case]:
        session = self._worker.session
        if isinstance(experiment, str):  # A built-in one, which --experiment switches on.
            if builtin(experiment).name not in session.chosen:
                return []
            names = [experiment]
        elif experiment is None:
            names = session.chosen
        else:
            session.add(experiment := experiment() if isinstance(experiment, type) else experiment)
            names = [experiment.name]
        cases = [case for name in names for case in filter(where, session.cases(name))]
        if not cases and not optional:
            raise OptionError(
                f"{test} matches no case, so it would check nothing. Fix its `where`, add its "
                "model with --model, or give its marker optional=True."
            )
        return cases

    @pytest.hookimpl(trylast=True)  # After -k and -m.
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        # pytest makes one skipped test of an empty list of parameters.
        items[:] = [i for i in items if subject_of(i) or not i.get_closest_marker("cases")]
        message = Message(hint="" if items or not self._offered else _choices(self._offered))
        try:
            if any(map(subject_of, items)) and not self._refusal:
                message = self._plan(config, items)
        except AttrEvalError as error:
            self._refusal = str(error)
        if self._refusal:
            # Raised here, it would come once for each worker, as an internal error.
            message = Message(refusal=self._refusal)
            items.clear()
        self._worker.sender.send(message)

    def _plan(self, config: pytest.Config, items: list[pytest.Item]) -> Message:
        session, keyword = self._worker.session, config.getoption("keyword")
        tests = {item: test for item in items if (test := subject_of(item))}
        cases = [test for test in tests.values() if isinstance(test, Case)]
        models, shown = {case.model for case in cases}, {case.images for case in cases}
        asked_for = f"{keyword} {config.getoption('markexpr')}".lower()

        def is_unwanted(item: pytest.Item, check: Check) -> bool:
            if item.get_closest_marker("audit") and "audit" not in asked_for:
                # It is of --stimuli, which it would render for nothing if no case shows them.
                return bool(shown) and shown.isdisjoint(session.harness.stimuli.sources)
            if item.get_closest_marker("claim") and "claim" not in asked_for:
                # `-k clip` matches claim4-clip-siglip too, but is no wish to run SigLIP.
                needs_others = bool(keyword and models) and not models.issuperset(check.models)
                return needs_others or DEFAULT_EXPERIMENT not in session.chosen
            return False

        unwanted = [
            item
            for item, test in tests.items()
            if not isinstance(test, Case) and is_unwanted(item, test)
        ]
        config.hook.pytest_deselected(items=unwanted)
        items[:] = [item for item in items if item not in unwanted]
        _require_cases_of_added_models(config, self._worker.options.models, models)

        # Model by model, so that an interrupted run has whole results. The baselines go first.
        order = sorted(session.harness.specs, key=lambda name: name not in BASELINE_MODELS)
        places = [at for at, item in enumerate(items) if item in tests]
        ordered = sorted((items[at] for at in places), key=lambda item: _turn(tests[item], order))
        for at, item in zip(places, ordered, strict=True):
            items[at] = item
        named = {item.nodeid: tests[item] for item in ordered}
        return Message(plan=session.plan(named, keyword, config.getoption("markexpr")))


def _turn(test: Case | Check, order: list[str]) -> int:
    """Checks come last, when their models' results are at hand."""
    if not isinstance(test, Case):
        return len(order) + 1
    return order.index(test.model) if test.model in order else len(order)


def _require_cases_of_added_models(
    config: pytest.Config, added: tuple[str, ...], selected: set[str]
) -> None:
    """Only of those that were typed: a configuration file may list more than a run selects."""
    typed = {str(word).removeprefix("--model=") for word in config.invocation_params.args}
    for name in (option.partition("=")[0] for option in added if option in typed):
        if name not in selected:
            raise OptionError(
                f"--model adds {name!r}, but no case of it is selected. Check -k, -m and "
                "--experiment, or leave the model out."
            )


def _choices(cases: list[Case]) -> str:
    fields = ("model", "attribute", "mode", "protocol", "adjective")
    words = dict.fromkeys(getattr(case, name) for name in fields for case in cases)
    return (
        f"No case matches. -k knows {', '.join(filter(None, words))} and seed0 to seed2, and with "
        "--photos also photos; -m knows figure3 to figure6, table1, claim1 to claim9 and audit."
    )
