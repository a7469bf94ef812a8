"""Waking up when a file is renamed into a folder."""

import os
from collections.abc import Callable
from pathlib import Path

from watchdog.events import DirCreatedEvent, FileCreatedEvent, FileMovedEvent, FileSystemEvent
from watchdog.events import FileSystemEventHandler as Handler
from watchdog.observers import Observer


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
