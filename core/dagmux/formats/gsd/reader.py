"""GSD: one plan, one phase, or a whole `.planning` folder as one graph."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.errors import Invalid
from dagmux.formats.gsd.layout import PlanFile, in_order, key, phase_folder, phase_of, plans_in
from dagmux.formats.gsd.order import order_phases, order_plans
from dagmux.formats.gsd.plan_file import Parsed, parse
from dagmux.formats.gsd.references import References
from dagmux.formats.gsd.roadmap import read_roadmap
from dagmux.formats.shared.notes import outside_notes
from dagmux.formats.shared.paths import inside
from dagmux.formats.shared.tasks import within_limit
from dagmux.plan.model import Finding, Plan


def read(path: Path, root: Path | None) -> Plan:
    path = path.resolve()
    path = path.parent if path.name == "ROADMAP.md" else path
    phases, whole = _phases(path)
    files = [file for phase in phases for file in phase]
    if not files:
        raise Invalid(
            f"{path}: holds no GSD plan", "Name a phase's folder, with files such as `01-01-PLAN.md`."
        )
    within_limit(len(files), path)

    home = _home(phase_folder(files[0].path), root)
    protected = tuple(own for name in ("STATE.md", "ROADMAP.md") if (own := inside(home / name, root)))
    ids = {file: _id(file, whole) for file in files}
    references = References(files)
    findings: list[Finding] = []
    ordered = {}
    for phase in phases:
        plans = [_resolved(parse(file, ids[file], root, protected), references, ids) for file in phase]
        findings += [finding for plan in plans for finding in plan.findings]
        ordered[phase_folder(phase[0].path)] = order_plans(plans, path, findings)

    roadmap = read_roadmap(home / "ROADMAP.md")
    tasks = order_phases(ordered, roadmap, home / "ROADMAP.md", findings) if whole else ordered.popitem()[1]
    described = None if whole else roadmap.get(key(files[0].phase))
    return Plan(
        name="roadmap" if whole else path.name if path.is_dir() else files[0].id,
        source=str(path),
        format="gsd",
        tasks=tuple(tasks),
        goal=described.goal if described else "",
        protected=protected,
        findings=(*findings, *outside_notes(tasks)),
    )


def _phases(path: Path) -> tuple[Sequence[list[PlanFile]], bool]:
    """The plans at `path` by phase, and whether it is a whole project."""
    if not path.is_dir():
        named = [plan for plan in plans_in(phase_folder(path)) if plan.path == path]
        return [named or [PlanFile(path.stem, path, phase_of(path.parent), None)]], False
    if not (path / "phases").is_dir() and (plans := plans_in(path)):
        return [plans], False
    folders = [folder for folder in [*path.glob("phases/*"), *path.glob("[0-9]*")] if folder.is_dir()]
    folders.sort(key=lambda folder: (in_order(phase_of(folder)), folder.name))
    return [plans for folder in folders if (plans := plans_in(folder))], True


def _home(phase: Path, root: Path | None) -> Path:
    """The `.planning` folder above a phase, or where GSD would keep it."""
    for folder in phase.parents[:4]:
        if folder.name in (".planning", ".gsd") or (folder / "ROADMAP.md").is_file():
            return folder
    return (root or phase.parent).resolve() / ".planning"


def _id(file: PlanFile, whole: bool) -> str:
    """Among several phases, a plan that is just `01` needs its phase's number."""
    return f"{file.phase}-{file.id}" if whole and not file.has_phase else file.id


def _resolved(plan: Parsed, references: References, ids: dict[PlanFile, str]) -> Parsed:
    meant = {reference: references.resolve(reference, plan.file) for reference in plan.references}
    deps = dict.fromkeys(ids[file] for files in meant.values() for file in files)
    external = tuple(reference for reference, files in meant.items() if not files)
    return plan._replace(task=replace(plan.task, deps=tuple(deps), external=external))
