"""Waking up when a file is renamed into a folder."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from watchdog.events import (
    DirCreatedEvent,
    FileCreatedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
)
from watchdog.events import FileSystemEventHandler as Handler
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

POLL_SECONDS = 0.5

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

    def start(observer: BaseObserver, *kinds: type[FileSystemEvent]) -> Callable[[], None]:
        wanted: list[type[FileSystemEvent]] = [FileMovedEvent, FileCreatedEvent, *kinds]
        observer.schedule(Arrivals(), str(folder), recursive=True, event_filter=wanted)
        observer.start()
        return observer.stop

    try:
        return start(Observer(), DirCreatedEvent)
    except OSError:  # The user's inotify instances or watches are used up.
        from watchdog.observers.polling import PollingObserver

        # A file that was replaced may have got the inode of the one before, and then counts as modified.
        return start(PollingObserver(timeout=POLL_SECONDS), FileModifiedEvent)


def why_polling(folder: Path) -> str:
    """Why the system cannot watch `folder`; empty if it can."""
    observer = Observer()
    try:
        observer.schedule(Handler(), str(folder))
        observer.start()
    except OSError as error:
        return error.strerror or str(error)
    observer.stop()
    return ""
