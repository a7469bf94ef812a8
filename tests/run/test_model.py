"""In every reachable state, each request has its reply coming and each live task a next action."""

from hypothesis import settings

from tests.support.world import World

TestWorld = World.TestCase
TestWorld.settings = settings(max_examples=3 * settings().max_examples, stateful_step_count=60)
