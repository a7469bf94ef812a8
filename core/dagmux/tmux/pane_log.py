"""The program that copies a pane's output into its log, and keeps that log from growing for ever."""

import shlex
from pathlib import Path

MAX_BYTES, KEPT_BYTES = 20_000_000, 10_000_000
"""A log that has grown past the first size is replaced by a file that holds its end, of the second size."""
DROPPED = "[dagmux: earlier output was dropped, since this log keeps only its end]"

# tmux starts this script itself, so it goes on while no engine runs. `dd` writes each piece at once, which
# `head` does not, and returns after so many pieces. At the end of the input it adds nothing.
# While the disk is full, output is thrown away, since tmux would otherwise hold it in memory.
_SCRIPT = """
size=-1
while [ -d "${log%/*}" ]; do
    before=$size
    if dd bs=8192 count=256 >> "$log"; then
        size=$(($(wc -c < "$log")))
        [ "$size" -ne "$before" ] || exit
    else
        LC_ALL=C dd bs=8192 count=256 2>&1 > /dev/null | grep -q '^0+0' && exit
    fi
    if [ "$size" -gt "$most" ]; then
        { echo "$dropped"; tail -c "$kept" "$log"; } > "$log.new" && mv -f "$log.new" "$log"
        rm -f "$log.new"
        size=-1
    fi
done
"""


def command(log: Path) -> str:
    """The shell command that appends its input to `log`."""
    values = {"log": log, "most": MAX_BYTES, "kept": KEPT_BYTES, "dropped": DROPPED}
    return " ".join(f"{name}={shlex.quote(str(value))}" for name, value in values.items()) + _SCRIPT
