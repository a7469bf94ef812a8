"""Waking up when a file is renamed into a folder."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from watchdog.events import DirCreatedEvent, FileCreatedEvent, FileMovedEvent, FileSystemEvent
from watchdog.events import FileSystemEventHandler as Handler
from watchdog.observers import Observer

if sys.platform == "linux":
    from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

    # Where it reads the two halves of a rename apart, watchdog holds back all events for half a second
    # to pair them. The second half alone is news enough.
    InotifyMoveEventGrouper.delay = 0


def on_arrival(folder: Path, arrived: Callable[[str], object]) -> Callable[[], None]:
    """Call `arrived` with the path of each finished file that appears below `folder`, on another thread.

    Returns what stops that. Events can be lost, so a reader also looks now and then by itself.
    """

    class Arrivals(Handler):
        def on_any_event(self, event: FileSystemEvent) -> None:
            path = os.fsdecode(event.dest_path or event.src_path)
            if not event.is_directory and not os.path.basename(path).startswith("."):
                arrived(path)

    observer = Observer()
    kinds: list[type[FileSystemEvent]] = [FileMovedEvent, FileCreatedEvent, DirCreatedEvent]
    observer.schedule(Arrivals(), str(folder), recursive=True, event_filter=kinds)
    observer.start()
    return observer.stop
