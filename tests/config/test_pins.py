"""Pinned settings keep their values when a run's configuration is read again."""

import msgspec

from dagmux.config.model import Config, MergeConfig, WorktreeConfig
from dagmux.config.pins import RELEASE_0_1, keep_pinned, overruled, with_settings

LEGACY = with_settings(Config(), RELEASE_0_1)


def test_the_pins_of_0_1_are_valid_settings_that_survive_being_stored():
    assert (LEGACY.merge.history, LEGACY.worktree.caches) == ("merge", ("**",))
    assert msgspec.json.decode(msgspec.json.encode(LEGACY), type=Config) == LEGACY


def test_a_pinned_setting_stays_and_its_neighbours_change():
    new = Config(merge=MergeConfig(batch=2), worktree=WorktreeConfig(caches=("target",), keep=True))
    kept = keep_pinned(new, LEGACY, RELEASE_0_1, started=False)
    assert kept.merge == MergeConfig(batch=2, before_review=False, history="merge")
    assert kept.worktree == WorktreeConfig(caches=("**",), subfolder=False, snapshot_megabytes=0, keep=True)
    assert overruled(new, kept) == [
        '`worktree.caches` stays ["**"] for this run, as it was when the run began.'
    ]


def test_the_history_of_a_new_run_changes_until_gate_1_and_never_after():
    assert keep_pinned(LEGACY, Config(), (), started=False) == LEGACY
    kept = keep_pinned(LEGACY, Config(), (), started=True)
    assert (kept.merge.history, kept.worktree.caches) == ("linear", ("**",))
    assert len(overruled(LEGACY, kept)) == 1
