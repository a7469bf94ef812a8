"""Copies its input to its output, each piece so many seconds late, as a long cable would."""

import os
import queue
import sys
import threading
import time

pieces = queue.SimpleQueue()


def pass_on():
    while True:
        due, piece = pieces.get()
        if not piece:
            return
        time.sleep(max(0, due - time.monotonic()))
        sys.stdout.buffer.write(piece)
        sys.stdout.buffer.flush()


threading.Thread(target=pass_on).start()
while piece := os.read(0, 1 << 16):
    pieces.put((time.monotonic() + float(sys.argv[1]), piece))
pieces.put((0, b""))
