"""The SQL for one side of the region, under each choice of assumptions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from etlmgmt_spark.model.traits import is_one_to_one
from etlmgmt_spark.model.types import DataType
from etlmgmt_spark.semantics.assumptions import Assumption
from etlmgmt_spark.semantics.checking.region import Region
from etlmgmt_spark.semantics.running.program import Program
from etlmgmt_spark.semantics.running.runner import blaming
from etlmgmt_spark.semantics.running.timeline import Node
from etlmgmt_spark.semantics.steps import stand_ins
from etlmgmt_spark.semantics.steps.build import Build, Plan, StepSql
from etlmgmt_spark.semantics.steps.demand import Demand, output_group
from etlmgmt_spark.semantics.steps.meaning import adopt, step_sql
from etlmgmt_spark.semantics.steps.mode import CLOCK, Mode
from etlmgmt_spark.semantics.steps.schema import Schemas


class Task(NamedTuple):
    """A step, or with a `group` only the way into it."""

    node: Node
    group: str | None = None


class Compiled(NamedTuple):
    plans: list[Plan]
    programs: dict[Task, Program]


def assumed(compiled: Sequence[Compiled]) -> list[Assumption]:
    made = {a for own in compiled for p in own.programs.values() for a in p.sql.assumptions}
    return [assumption for assumption in Assumption if assumption in made]


class Programs:
    """`standing_in` has the keys of steps that cannot run: their inputs are compared instead.

    `generated` gives the source of rows for each step that is cut off or has no SQL.
    """

    def __init__(self, region: Region, place: int, standing_in: Collection[str]) -> None:
        self.side = side = region.sides[place]
        self.keys = side.stand_in_keys()
        self.running = [node for node in side.nodes if side.cones[node] in region.running]
        self.stood_in = {node for node in self.running if self.keys[node] in standing_in}
        self.generated = {n: side.cones[n] for n in side.nodes if side.cones[n] in region.cut}
        self.generated |= {
            n: self.keys[n] for n in self.stood_in if not is_one_to_one(side.step(n))
        }
        entries = {*region.entries[place]}
        entries.update((n, g) for n in self.stood_in for g in side.demands[n[0]].feeds[n[1]])
        self.tasks: list[Task] = []
        for node in side.nodes:
            groups = side.demands[node[0]].feeds[node[1]]
            self.tasks += [Task(node, group) for group in groups if (node, group) in entries]
            if side.cones[node] in region.running or node in self.generated:
                self.tasks.append(Task(node))
        needed = {*self.running, *region.tails[place]}
        self._demands = [
            Demand(graph, {name for name in graph.steps if (at, name) not in needed}, unlinked=True)
            for at, graph in enumerate(side.graphs)
        ]
        self._usual: dict[Task, Program] = {}

    def compile(
        self,
        schemas: Schemas,
        parameters: Sequence[Mapping[str, tuple[str, ...]]],
        doubted: Assumption | None = None,
    ) -> Compiled:
        """Call it without a doubt first. Steps that do not touch on the doubt keep their SQL."""
        mode = Mode(batch=True, clock=CLOCK, stand_ins=True, doubted=doubted, reasons_only=True)
        pairs = zip(self._demands, parameters, strict=True)
        plans = [Plan(demand, schemas, replace(mode, parameters=own)) for demand, own in pairs]
        programs = {}
        for task in self.tasks:
            program = self._usual.get(task)
            if program is None or doubted in program.sql.assumptions:
                with blaming(task.node):
                    program = Program(self._sql(plans[task.node[0]], task))
            programs[task] = program
            if task.group is None:
                adopt(plans[task.node[0]], task.node[1], program.sql)
        self._usual = self._usual or programs
        return Compiled(plans, programs)

    def generated_columns(self) -> dict[str, tuple[str, dict[str, DataType]]]:
        """For each source of generated rows, its name for people and the types of its columns."""
        found: dict[str, tuple[str, dict[str, DataType]]] = {}
        for node, key in self.generated.items():
            graph = self.side.graphs[node[0]]
            for port in self.side.step(node).outputs:
                group = output_group(graph, node[1], port.name)
                label = f"output {group} of" if group else "output of"
                own = f"{label} {self.side.name(node)}", dict[str, DataType]()
                _, types = found.setdefault(stand_ins.generated_source(key, group), own)
                types[port.name.upper()] = port.type
        return found

    def _sql(self, plan: Plan, task: Task) -> StepSql:
        step = self.side.step(task.node)
        if (
            task.group is None
            and task.node not in self.generated
            and task.node not in self.stood_in
        ):
            return step_sql(plan, step)
        build = Build(plan, step)
        if task.group is not None:
            stand_ins.entering(build, task.group)
        elif task.node in self.generated:
            stand_ins.generated(build, self.generated[task.node])
        else:
            stand_ins.hashed(build)
        return build.sql
