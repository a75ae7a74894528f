"""Runs of kanban cards, as the board records them."""

from hermes_otel.assemble import grace
from hermes_otel.assemble.containers import Containers
from hermes_otel.assemble.work import Container
from hermes_otel.model import attributes as names
from hermes_otel.model.facts import TaskRun


class Tasks:
    def __init__(self, containers: Containers) -> None:
        self._containers = containers

    def run_of(self, task_id: str) -> Container | None:
        """The card's newest run."""
        runs = [run for run in self._containers.of_kind("task") if run.match == task_id]
        return runs[-1] if runs else None

    def recorded(self, fact: TaskRun) -> Container | None:
        record = f"{fact.board}/{fact.id}"
        run = self._containers.by_record("task", record)
        if fact.ended_ts is None:
            return run or self._containers.begin_recorded(
                "task", "task", record, fact.started_ts, fact.task_id, {names.TASK_ID: fact.task_id}
            )
        if run is None:
            return None
        if fact.outcome:
            run.attributes[names.TASK_OUTCOME] = fact.outcome
        if not fact.failed:
            return self._containers.end(run, fact.ended_ts, grace.OTHER_SOURCE_S)
        wait = grace.OTHER_SOURCE_S
        return self._containers.fail(run, fact.ended_ts, wait, "task_failed", fact.error)
