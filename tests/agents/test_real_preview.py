"""Each real program in the narrowest pane that the cockpit gives it."""

import pytest

from dagmux.base.text import plain
from dagmux.client import screens
from dagmux.client.connection import Client
from tests.support.real import AGENTS
from tests.support.rig import until
from tests.support.wires import Say, Shell

pytestmark = [pytest.mark.agents, pytest.mark.timeout(900)]

FRUIT = ["apple", "cherry", "damson", "fig", "grape", "lemon", "mango", "olive"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_small_pane_takes_messages_and_keeps_its_history(real, agent):
    rig, model = real.rig, real.model
    model.when("Get ready", Shell("dagmux worker ask 'What next?'"), Say("Ready."))
    rig.start({"id": "talk", "prompt": "Get ready.", "agent": agent})
    real.decision("talk", "question")
    screen = Client.open(rig.repo).run(real.run().name).screen(real.run(), real.worker("talk"))
    assert screens.fit(screen, screens.SMALLEST[0], 20)

    for fruit in FRUIT:
        model.when(f"Describe the {fruit}", Say(f"The {fruit} is ripe."))
        real.until(lambda run: run.worker_of("talk").activity == "idle")
        rig.dagmux("send", "talk", f"Describe the {fruit}.")
        real.until(lambda _, fruit=fruit: any(fruit in entry.text for entry in real.events("said")))
    assert "apple is ripe" not in real.screen("talk")

    def ripe():
        lines = map(plain, screens.history(screen, 10_000))
        return list(dict.fromkeys(one for line in lines for one in FRUIT if f"{one} is ripe" in line))

    until(lambda: ripe() == FRUIT, lambda: "\n".join(screens.history(screen, 10_000)), 10)
