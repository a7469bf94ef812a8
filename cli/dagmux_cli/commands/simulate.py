"""`dagmux simulate`: the predicted schedule, beside serial work and wave barriers."""

import shutil
from typing import TYPE_CHECKING, Any

import click

from dagmux.base.columns import counted
from dagmux.base.text import duration
from dagmux_cli.plan_options import chain_option, format_option
from dagmux_cli.terminal import print_json, say, styled

if TYPE_CHECKING:
    from dagmux.config.model import Config
    from dagmux.plan.model import Plan
    from dagmux.schedule.reviews import Gain


@click.command("simulate")
@click.argument("source", metavar="PLAN")
@click.option(
    "--slots",
    metavar="N",
    type=click.IntRange(1),
    help="How many tasks run at once. Default: what `run` would propose.",
)
@click.option(
    "--ahead",
    metavar="N",
    type=click.IntRange(0),
    help="Also predict the time with your reviews, with and without working this far ahead.",
)
@click.option(
    "--every",
    metavar="MINUTES",
    type=click.IntRange(0, 60 * 24 * 365),
    help="How often you look in to review; 0 is all the time. Default: 60.",
)
@chain_option
@format_option
@click.option("--json", "as_json", is_flag=True, help="Print the schedule and times, in minutes, as JSON.")
def simulate_command(
    source: str,
    slots: int | None,
    ahead: int | None,
    every: int | None,
    chain: bool,
    format: str | None,
    as_json: bool,
) -> None:
    """Predict a plan's schedule and what more slots would gain.

    Plays each task's `minutes` through the engine's own scheduler. Checks, merges and the wait for your
    review come on top; --ahead and --every predict that wait too. Nothing is started.
    """
    from msgspec import to_builtins
    from msgspec.structs import asdict

    from dagmux.config.load import load_config
    from dagmux.plan.load import load_plan
    from dagmux.repo import find_root
    from dagmux.schedule.reviews import HOURLY
    from dagmux.schedule.simulate import simulate, slots_for

    root = find_root()
    plan = load_plan(source, root, chain=chain, format=format)
    config = load_config(root, plan, {"ahead": ahead})
    if every is None and ahead is not None:
        every = HOURLY
    if as_json:
        plan = _with_estimates(plan)
        result = simulate(plan.tasks, config, slots_for(plan, config, slots))
        gain = _gain(plan, config, result.slots, ahead, every)
        print_json(
            _whole_minutes(asdict(result))
            | {"schedule": [_whole_minutes(span._asdict()) for span in result.schedule]}
            | ({"reviews": to_builtins(gain)} if gain else {})
        )
    else:
        print_simulation(plan, config, slots, ahead, every)


def print_simulation(
    plan: "Plan", config: "Config", slots: int | None, ahead: int | None = None, every: int | None = None
) -> None:
    """Print the Gantt chart, the times that it is compared with, and the speed-up for each slot count."""
    from dagmux.schedule.simulate import MOST_PROPOSED, Simulator, slots_for
    from dagmux_cli.gantt import gantt

    plan = _with_estimates(plan)
    todo = [task for task in plan.tasks if not (task.done or task.skip)]
    if not todo:
        say(f"{plan.name}: every task is done or skipped, so there is nothing to schedule.")
        return
    asked, slots = slots or plan.slots, slots_for(plan, config, slots)
    simulator = Simulator(plan.tasks, config)
    result = simulator.simulation(slots)
    width = min(max(shutil.get_terminal_size().columns, 50), 120)

    heading = f"{plan.name}: {counted(len(todo), 'task')} on {counted(slots, 'slot')}"
    lowered = f" (max_slots lowers {asked} to {slots})" if asked and asked > slots else ""
    click.echo(styled(heading + lowered, bold=True) + "\n")
    for line in gantt(result.schedule, simulator.scheduler.critical_path, width, ascii=config.ui.ascii):
        click.echo(line)

    click.echo()
    for label, minutes in (
        ("serial", result.serial),
        ("wave barriers", result.waves),
        ("dagmux", result.makespan),
        ("lower bound", result.lower_bound),
    ):
        gain = result.serial / minutes if minutes else 1
        click.echo(styled(f"{label:<14}{duration(minutes * 60):>9}{gain:>8.2f}x", bold=label == "dagmux"))

    gains = simulator.speedups(max(slots, MOST_PROPOSED))
    click.echo("\nslots   " + "".join(f"{count:>7}" for count in gains))
    click.echo("speed-up" + "".join(f"{gain:>6.{2 if gain < 10 else 0}f}x" for gain in gains.values()))

    if reviews := _gain(plan, config, slots, ahead, every):
        _print_gain(reviews)

    if guessed := [task.id for task in todo if task.minutes is None]:
        each = duration(simulator.scheduler.minutes[guessed[0]] * 60)
        click.echo(f"\nA task without `minutes` counts as {each} ({len(guessed)} of {len(todo)} here).")


def _gain(plan: "Plan", config: "Config", slots: int, ahead: int | None, every: int | None) -> "Gain | None":
    """The forecast with reviews, where a flag asks for it or the plan works ahead."""
    from dagmux.schedule.reviews import HOURLY, gain

    if every is None and not config.ahead:
        return None
    asked = config.ahead or ahead
    return gain(plan.tasks, config, slots, asked, HOURLY if every is None else every)


def _print_gain(gain: "Gain") -> None:
    from dagmux.schedule.reviews import REJECTED, REVIEW_MINUTES

    reviews = f"{REVIEW_MINUTES} min a review, {REJECTED:.0%} rejected"
    click.echo(f"\nIf you look in {gain.how_often} ({reviews}):")
    for forecast in dict.fromkeys((gain.without, gain.with_ahead)):
        ratio = gain.without.minutes / forecast.minutes if forecast.minutes else 1
        label, time = f"ahead = {forecast.ahead}", duration(round(forecast.minutes) * 60)
        click.echo(f"{label:<14}{time:>9}{ratio:>8.2f}x   {forecast.sittings:.1f} sittings")


def _with_estimates(plan: "Plan") -> "Plan":
    from dagmux.client.estimates import with_past_durations
    from dagmux.repo import Repo, find_root

    return with_past_durations(Repo.find(root), plan) if (root := find_root()) else plan


def _whole_minutes(record: dict[str, Any]) -> dict[str, Any]:
    """`record` with whole minutes as `30`, not `30.0`, which a shell's arithmetic refuses."""
    return {
        key: int(value) if isinstance(value, float) and value.is_integer() else value
        for key, value in record.items()
    }
