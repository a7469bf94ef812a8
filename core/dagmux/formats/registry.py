"""The plan formats, each with the module that reads it."""

MODULES = {
    "toml": "dagmux.formats.native.reader",
    "gsd": "dagmux.formats.gsd.reader",
    "github": "dagmux.formats.github.reader",
    "speckit": "dagmux.formats.markdown.speckit",
    "kiro": "dagmux.formats.markdown.kiro",
    "checklist": "dagmux.formats.markdown.checklist",
    "taskmaster": "dagmux.formats.trackers.taskmaster",
    "beads": "dagmux.formats.trackers.beads",
    "gitcore": "dagmux.formats.trackers.gitcore",
    "devloop": "dagmux.formats.trackers.devloop",
}
