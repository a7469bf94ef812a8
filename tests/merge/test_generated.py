"""A file with a `regenerate` command, in a language that a driver could merge."""

import json

from tests.support.merging import merge_in_turn, put, rungs, start_together, task


def test_its_command_writes_it_and_the_driver_takes_the_rest(rig):
    rig.commit({"es.json": '{"hola": 1}', "built.json": '{"hola": 1}'})
    rig.configure(merge={"regenerate": {"built.json": "tr a-z A-Z < es.json > built.json"}})
    edits = {id: dict.fromkeys(("es.json", "built.json"), json.dumps({"hola": 1, id: 2})) for id in "xy"}
    start_together(rig, *(task(rig, id, put(files)) for id, files in edits.items()))
    merge_in_turn(rig, "x", "y")
    assert (rungs(rig)["y"], rig.merged("built.json")) == ("regenerate", '{"HOLA": 1, "X": 2, "Y": 2}')
