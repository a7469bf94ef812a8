from dagmux.config.model import AgentConfig, BudgetConfig, Config
from dagmux.plan.model import Task
from dagmux.run import events, jobs, reports, requests
from dagmux.run.state import Setup, Usage
from dagmux.run.step import new_run, step


def overspent():
    config = Config(agent="x", agents={"x": AgentConfig(("x",))}, budget=BudgetConfig(tokens=1000))
    setup = Setup("r", "plan", "/", "main", "socket", "session", config=config)
    start = requests.Start(setup, (Task("a", prompt="p"),), 1, yes=True)
    run = step(new_run(setup, 1), events.Asked("1", start), 1).run
    opening = next(job for job in run.jobs.values() if isinstance(job.work, jobs.Open))
    run = step(run, events.Ended(opening.id, jobs.AtCommit(commit="c")), 2).run
    return step(run, events.Reported("2", "a", reports.Observed(usage=Usage(3500))), 3).run


def test_one_yes_lifts_a_budget_that_is_spent_several_times_over():
    run = overspent()
    assert run.decisions["start"].cause == "budget"
    assert step(run, events.Asked("3", requests.Approve("start")), 4).run.decisions == {}


def test_a_no_to_more_budget_ends_nothing():
    draft = step(overspent(), events.Asked("3", requests.Reject("start", "no more")), 4)
    assert (draft.replies["3"].code, draft.run.progress["a"].state) == (3, "running")
