"""The drawing is read back glyph by glyph, as an eye would follow it, and compared with the graph."""

import unicodedata
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dagmux.plan.graph import ancestors, topological
from dagmux.plan.model import Task
from dagmux_tui.graph.folds import FINISHED, Folds
from dagmux_tui.graph.layout import Layout
from dagmux_tui.graph.rails import tidiest
from dagmux_tui.graph.shape import Shape, Surroundings
from dagmux_tui.graph.wire_glyphs import WireGlyphs
from dagmux_tui.graph.wires import Spacing, Wiring, glyph
from tests.support.runs import random_tasks, tasks_of

SPACINGS = [Spacing(cards, slack) for cards in (False, True) for slack in (0, 1)]


@st.composite
def plans(draw, most=14):
    """Tasks in layers, which gives far more crossings than edges drawn at random do."""
    tasks, layers = [], []
    for width in draw(st.lists(st.integers(1, 5), min_size=1, max_size=5)):
        layers.append([])
        near, far = (sum(layers[start:-1], []) for start in (-2, 0))  # noqa: RUF017
        for _ in range(min(width, most - len(tasks))):
            deps = [
                draw(st.sampled_from(ids)) for ids in (near, near, far) if ids and draw(st.integers(0, 3))
            ]
            group = draw(st.sampled_from(["", "", "g", "h"]))
            tasks.append(Task(f"t{len(tasks)}" + "x" * (len(tasks) % 3), deps=tuple(deps), group=group))
            layers[-1].append(tasks[-1].id)
    return {task.id: task for task in draw(st.permutations(tasks))}


def shape_of(tasks):
    return Shape({id: task.needs for id, task in tasks.items()})


def ink_of(parents, depth, spacing=SPACINGS[1], critical=()):
    return WireGlyphs(
        Wiring(Layout(parents, depth), {node: len(node) + 4 for node in parents}, spacing), critical
    )


def arms(glyph):
    name = unicodedata.name(glyph).replace("VERTICAL", "UP DOWN").replace("HORIZONTAL", "LEFT RIGHT")
    return set(name.split()) & {"UP", "DOWN", "LEFT", "RIGHT"}


def traced(ink):
    """The edges that can be followed: never leftwards, and straight on where another wire lies on top."""
    boxes, edges = ink.wiring.boxes, set()
    at = {box.offset: node for node, box in boxes.items()}
    steps = {"UP": (0, -1), "DOWN": (0, 1), "RIGHT": (1, 0)}
    for source, box in boxes.items():
        ahead = "".join(ink.plain.get(box.y, {}).get(x, " ") for x in range(box.right, box.right + 40))
        queue = [(box.right, box.y, "RIGHT")] if "LEFT" in arms(ahead.lstrip("│┃")[0]) else []
        for x, y, heading in queue:
            glyph = ink.plain[y][x]  # A KeyError here is a wire that ends in the air.
            if glyph == "▸":
                edges.add((source, at[x + 1, y]))
                continue
            behind = {"UP": "DOWN", "DOWN": "UP", "RIGHT": "LEFT"}[heading]
            assert behind in arms(glyph) or (heading, arms(glyph)) == ("RIGHT", {"UP", "DOWN"})
            onward = arms(glyph) - {behind, "LEFT"} if behind in arms(glyph) else {heading}
            queue += [(x + steps[way][0], y + steps[way][1], way) for way in onward]
    return edges


def direct_edges(tasks):
    above = {id: ancestors(tasks, id) for id in tasks}
    return {(a, b) for b in tasks for a in above[b] if not any(a in above[c] for c in above[b])}


@settings(max_examples=200)
@given(plans(), st.sampled_from(SPACINGS))
def test_the_lines_that_can_be_followed_are_exactly_the_dependencies(tasks, spacing):
    shape = shape_of(tasks)
    assert traced(
        ink_of(shape.parents, shape.depth, spacing, sorted(direct_edges(tasks))[::2])
    ) == direct_edges(tasks)


@settings(max_examples=200)
@given(plans())
def test_the_lanes_that_can_be_followed_are_exactly_the_dependencies(tasks):
    """Down from a mark, to the next mark in its lane; and from each junction, across to that row's mark."""
    rails, edges = tidiest(shape_of(tasks)), set()
    nodes = rails.shape.order
    drawn = {cell: arms(glyph(wire)) for cell, wire in rails.whole.items()}
    assert not drawn.keys() & {(rails.x[node], y) for y, node in enumerate(nodes)}
    for top, source in enumerate(nodes):
        x = rails.x[source]
        for y, node in [*enumerate(nodes)][top + 1 :]:
            wire, step = drawn.get((x, y), set()), 1 if rails.x[node] > x else -1
            if rails.x[node] == x or ("UP" in wire and wire & {"LEFT", "RIGHT"}):
                assert all((between, y) in drawn for between in range(x, rails.x[node], step))
                edges.add((source, node))
            if not wire >= {"UP", "DOWN"}:
                break
    assert edges == direct_edges(tasks)


@pytest.mark.parametrize("seed", range(8))
def test_the_same_holds_for_fifty_tasks(seed):
    tasks = {task.id: task for task in random_tasks(50, seed)}
    shape = shape_of(tasks)
    assert traced(ink_of(shape.parents, shape.depth)) == direct_edges(tasks)


@pytest.mark.parametrize("spacing", SPACINGS)
def test_wires_that_must_change_places_do_not_run_into_each_other(spacing):
    shape = shape_of({task.id: task for task in tasks_of("a b c:a d:b")})
    layout = Layout(shape.parents, shape.depth)
    layout.row |= {"c": 1, "d": 0}
    assert traced(WireGlyphs(Wiring(layout, dict.fromkeys("abcd", 5), spacing))) == {("a", "c"), ("b", "d")}


@given(plans(), st.sampled_from(SPACINGS))
def test_nothing_overlaps_or_lies_outside_the_picture(tasks, spacing):
    shape = shape_of(tasks)
    ink = ink_of(shape.parents, shape.depth, spacing)
    boxes, whole = list(ink.wiring.boxes.values()), ink.wiring.size.region
    assert len(boxes) == len(tasks)
    assert all(whole.contains_region(box) for box in boxes)
    assert not any(one.intersection(other).area for one, other in combinations(boxes, 2))
    for y, row in ink.plain.items():
        assert all(whole.contains(x, y) and not any(box.contains(x, y) for box in boxes) for x in row)


@given(plans(), st.data())
def test_the_lit_arrows_are_those_on_paths_through_the_selection(tasks, data):
    shape, chosen = shape_of(tasks), data.draw(st.sampled_from(sorted(tasks)))
    ink = ink_of(shape.parents, shape.depth)
    lit = ink.lit(chosen)
    pointed_at = {node for node, box in ink.wiring.boxes.items() if lit.get(box.y, {}).get(box.x - 1)}
    related = {
        id for id in tasks if id == chosen or id in ancestors(tasks, chosen) or chosen in ancestors(tasks, id)
    }
    assert pointed_at == {id for id in related if tasks[id].needs}


@given(plans(), st.data(), st.integers(2, 6), st.integers(1, 3))
def test_surroundings_fit_show_only_true_edges_and_count_the_rest(tasks, data, rows, steps):
    shape, centre = shape_of(tasks), data.draw(st.sampled_from(sorted(tasks)))
    around = Surroundings(shape, centre, rows, steps)
    ink = ink_of(around.parents, around.depth)
    edges = traced(ink)
    assert {edge for edge in edges if not around.stubs.keys() & edge} <= direct_edges(tasks)
    assert sum(around.stubs.get(a, 1) for a, b in edges if b == centre) == len(shape.parents[centre])
    assert sum(around.stubs.get(b, 1) for a, b in edges if a == centre) == len(shape.children[centre])
    assert max(map(len, ink.wiring.layout.columns)) <= rows


@given(plans(), st.data())
def test_folding_loses_no_task_hides_nothing_unfinished_and_makes_no_loop(tasks, data):
    finished = data.draw(st.sets(st.sampled_from(sorted(tasks))))
    folded = Folds(tasks, dict.fromkeys([FINISHED, "\0:g", "\0:h"], True)).apply(finished)
    assert sorted(id for node in folded.shape.order for id in folded.tasks_of(node)) == sorted(tasks)
    assert set(folded.members.get(FINISHED, ())) <= finished
    assert len(topological(Task(node, deps=tuple(needs)) for node, needs in folded.needs.items())) == len(
        folded.needs
    )


def test_a_plan_that_needs_no_crossing_has_none():
    tasks = {task.id: task for task in tasks_of("a b both:a,b left:a right:b")}
    shape = shape_of(tasks)
    assert ink_of(shape.parents, shape.depth).wiring.layout.nodes == ["a", "b", "left", "both", "right"]


def test_a_chain_of_ten_thousand_does_not_exhaust_the_stack():
    needs = {str(number): [str(number - 1)] for number in reversed(range(10_000))}
    assert Shape(needs).depth["9999"] == 9999
