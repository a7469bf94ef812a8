"""GSD: one plan, one phase, or a whole `.planning` folder as one graph."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.base.files import read_text
from dagmux.errors import Invalid
from dagmux.formats.gsd.layout import PlanFile, in_order, key, phase_folder, phase_of, plans_in, summary_paths
from dagmux.formats.gsd.order import order_phases, order_plans
from dagmux.formats.gsd.plan_file import Parsed, parse
from dagmux.formats.gsd.references import References
from dagmux.formats.gsd.roadmap import read_roadmap
from dagmux.formats.shared.merged_tree import MergedTree
from dagmux.formats.shared.notes import outside_notes
from dagmux.formats.shared.paths import inside
from dagmux.formats.shared.places import glob
from dagmux.formats.shared.prompts import prompt
from dagmux.formats.shared.source import Fit, Source, certain_if
from dagmux.formats.shared.tasks import within_limit
from dagmux.plan.model import Finding, Origin, Plan, Task

_MARKS = re.compile(r"^(?:<objective>|<tasks>|depends_on:|files[_-]modified:|must_haves:)", re.MULTILINE)


def recognise(source: Source) -> Fit:
    path = source.path
    if source.syntax == "folder":
        return certain_if(_is_gsd_folder(path))
    return certain_if(
        (path.name == "ROADMAP.md" and _is_gsd_folder(path.parent))
        or (path.stem.endswith("PLAN") and _MARKS.search(source.text))
        or (re.fullmatch(r"\d.*-PLAN\.md", path.name) and not source.has_boxes)
    )


def find(root: Path) -> list[Path]:
    """The phases with an unfinished plan and, where there are several, the whole project."""
    found = []
    for home in (root / ".planning", root / ".gsd"):
        folders = [folder for folder in glob(home, "phases/*") if folder.is_dir()]
        phases = [folder for folder in folders if any(not plan.done for plan in plans_in(folder))]
        found += [*phases, home] if len(phases) > 1 else phases
    return found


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


def own_files(origin: Origin) -> list[Path]:
    return summary_paths(Path(origin.path))


def write_back(task: Task, tree: MergedTree) -> None:
    """Writes the plan's summary from the worker's report, where the worker left none."""
    assert task.origin
    places = [path for file in own_files(task.origin) if (path := inside(file, tree.root))]
    if places and all(tree.read(path) is None for path in places):
        heading = f"# {task.id}: {task.title}" if task.title else f"# {task.id}"
        report = tree.summary or "The plan was carried out and merged."
        text = prompt("---\nstatus: complete\n---", heading, report)
        tree.changes[places[0]] = f"{text}\n".encode(errors="replace")


def _is_gsd_folder(folder: Path) -> bool:
    """Whether `folder` is a phase, a folder of phases, or the `.planning` folder above them."""
    if any(folder.glob("*-PLAN.[mM][dD]")) or any(folder.glob("plans/*PLAN-[0-9]*.md")):
        return True
    if (folder / "PLAN.md").is_file():
        return folder.resolve().name[:1].isdigit() or bool(_MARKS.search(read_text(folder / "PLAN.md")))
    return any(folder.glob("phases/*/*PLAN.md")) or any(folder.glob("[0-9]*/*PLAN.md"))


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
