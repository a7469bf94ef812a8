"""Make every picture in this folder anew: `python -m screenshots.make [FOLDER [SCENE...]]`.

They are of the real program in a private tmux server, driven by keys: `dagmux demo` from Gate 1 to the
landing, a larger plan of shell commands, and sessions. The workers are scripts; nothing on screen is staged.
"""

import shlex
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from dagmux.client.connection import Client
from dagmux.run.state import Run
from tests.support.picture import screenshot
from tests.support.rig import Rig, until

SIZE = (150, 34)
SMALL = (80, 24)
LOW = (130, 24)
STILL_SECONDS = 0.5
"""Long enough for the last key to be painted, and for a pane's next capture."""
TOAST_EDGE = "▌"
SESSION_AGENT = r"""
state() { echo "{\"hook_event_name\": \"$1\"}" | dagmux worker hook script >/dev/null; }
printf '\033[33m> %s\033[0m\n\nReading the code.\n\n' "$1"
state Busy
case $1 in
*changelog) echo '# Changelog' > CHANGELOG.md; state Stop;;
*login*)
    echo 'The test signs in with a capital letter, and the lookup is exact.'; echo
    sed -i.old 's/get(email)/get(email.strip().lower())/' login.py && rm login.py.old
    git --no-pager diff --color | tail -n 5
    echo; echo 'Both spellings now reach the same account.'; state Stop;;
esac
cat
"""


class Camera:
    """A terminal in which dagmux runs, with a keyboard."""

    def __init__(self, rig: Rig, folder: Path, command: list[str], repository: Path) -> None:
        self._rig, self._folder, self._repository = rig, folder, repository
        self._client: Client | None = None
        shell = f"env -u TMUX COLORTERM=truecolor {shlex.join(command)}; exec cat"
        start = repository if repository.exists() else rig.repo
        rig.tmux("new-session", "-d", "-s", "camera", "-c", start, shell)
        self.resize(SIZE)

    @property
    def run(self) -> Run:
        self._client = self._client or Client.open(self._repository)
        return self._client.load(self._client.pick())

    def resize(self, size: tuple[int, int]) -> None:
        self._rig.tmux("resize-window", "-t", "=camera:", "-x", str(size[0]), "-y", str(size[1]))

    def screen(self) -> str:
        return str(self._rig.tmux("capture-pane", "-p", "-t", "=camera:"))

    def press(self, *keys: str, see: str = "") -> None:
        """Press keys, by tmux's names for them, and wait until some words are on the screen."""
        # A bare Escape and the key after it could be read as one, so it goes in its unambiguous spelling.
        for key in keys:
            self._rig.tmux("send-keys", "-t", "=camera:", "\x1b[27u" if key == "Escape" else key)
        until(lambda: see in self.screen(), lambda: f"`{see}` in:\n{self.screen()}")

    def wait(self, condition: Callable[[Run], object]) -> None:
        until(lambda: condition(self.run), self.screen)

    def select(self, task: str) -> None:
        self.press("/", see="Filter")
        self.press(task, "Enter", see="Esc clear")
        self.press("Escape")
        until(lambda: "Esc clear" not in self.screen(), self.screen)

    def decide(self, decision: str, task: str, see: str) -> None:
        """Open one decision, once it is there."""
        self.wait(lambda run: decision in run.decisions)
        self.select(task)
        self.press("o", see=see)

    def approve(self, task: str) -> None:
        """Approve the open review, and leave the next one if that has opened."""
        self.press("y")
        self.wait(lambda run: task not in run.decisions)
        if "Esc later" in self.screen():
            self.press("Escape", see="[Pane]")

    def take(self, name: str, see: str = "") -> None:
        self.press(see=see)
        time.sleep(STILL_SECONDS)
        until(lambda: TOAST_EDGE not in self.screen().splitlines()[-2], self.screen)
        screenshot(self._rig.socket, "=camera:", self._folder / f"{name}.png")
        print(f"{name}.png", flush=True)


def demo(rig: Rig, folder: Path) -> None:
    stage = rig.folder / "demo"
    camera = Camera(rig, folder, ["dagmux", "demo", "--no-guide", "--dir", str(stage)], stage / "fractal")
    camera.take("gate", see="Start this plan?")
    camera.press("y", see=", then")
    camera.resize(SMALL)
    camera.press("c")
    camera.take("contention", see=" 2s  pkg install")
    camera.press("Escape")
    camera.resize(SIZE)

    camera.wait(lambda run: "palette" in run.decisions)
    camera.select("plane")
    camera.take("ahead", see="built on it")
    camera.decide("plane", "plane", see="Review")
    camera.approve("plane")

    camera.decide("frame", "render", see="Sequential")
    camera.take("split")
    camera.press("y")
    camera.wait(lambda run: run.progress["render"].state == "review" and "palette" in run.decisions)
    camera.decide("julia", "formula", see="Parallel")
    camera.press("y")
    camera.select("formula")
    camera.take("main", see="return step")
    camera.press("w")
    camera.take("wall", see="Wall")
    camera.press("Escape")
    camera.select("palette")
    camera.resize(SMALL)
    until(lambda: "held …" not in camera.screen(), camera.screen)  # The pane is refitted after a moment.
    camera.take("small", see="? help  q quit")
    camera.resize(SIZE)

    camera.decide("palette", "palette", see="Which palette")
    camera.press("a", see="Answer palette")
    camera.press("fire", "Enter")
    for task in ("render", "julia", "formula", "palette", "frame", "cli"):
        camera.decide(task, task, see="Review")
        if task == "palette":
            camera.take("review", see="PALETTES")
        camera.approve(task)
    camera.wait(lambda run: "land" in run.decisions)
    camera.press("t")
    camera.take("timeline", see="Events")
    camera.press("Escape", "Space")
    camera.take("landing", see="import argparse")
    camera.press("Escape", "T", *"kkkkk")
    daylight = "48;2;251;251;253"
    camera.wait(lambda _: daylight in rig.tmux("capture-pane", "-p", "-e", "-t", "=camera:").split("\n")[0])
    camera.take("themes", see="daylight")


def large(rig: Rig, folder: Path) -> None:
    """A migration of 43 tasks, held where a few of each kind are finished, running and waiting."""
    held = "echo Working on $DAGMUX_TASK; exec sleep 600"
    services = [f"service-{number:02}" for number in range(32)]
    plan = {
        "audit": ("Find every use of the old client", ""),
        "client": ("The new HTTP client", "audit"),
        "retries": ("Retries and back-off", "client"),
        "tracing": ("Trace headers", "client"),
        "fixtures": ("Recorded responses", "audit"),
        "load": ("Load test", "port fixtures"),
        "dashboards": ("Dashboards", "tracing"),
        "guide": ("Migration guide", "retries"),
        "alerts": ("Alerts", "dashboards"),
        "remove": ("Remove the old client", "load"),
        "release": ("Release notes", "remove guide alerts"),
    }
    done = ("audit", "client", "retries", "tracing")
    tasks: list[dict[str, object]] = [
        {"id": id, "title": title, "deps": deps.split(), "run": "true" if id in done else held}
        for id, (title, deps) in plan.items()
    ]
    port = f"case {{item}} in service-0?) ;; *) {held};; esac"
    tasks.insert(
        4, {"id": "port", "title": "Port {item}", "for_each": services, "deps": ["retries"], "run": port}
    )
    rig.start(*tasks, flags=("--slots", 6, "--review", "auto"), name="new-client")
    camera = Camera(rig, folder, ["dagmux"], rig.repo)
    camera.wait(lambda run: sum(one.state == "merged" for one in run.progress.values()) == 14)
    camera.press(see="Plan")
    camera.select("load")
    camera.press("f")
    camera.take("graph", see="▸ ○ Load test")


def everything(rig: Rig, folder: Path) -> None:
    """Three repositories, with sessions beside a plan."""
    rig.agent('echo "> $1"; echo; echo "Reading the code."; cat', interactive=True, args=["{prompt}"])
    rig.configure(silence_minutes=0.05)
    shop, blog, api = (rig.folder / name for name in ("shop", "blog", "api"))
    for clone in (shop, blog, api):
        rig.git("clone", "-q", str(rig.repo), str(clone))
    rig.dagmux("new", "Fix the login test", cwd=shop)
    rig.dagmux("new", "Find out why the feed is slow", cwd=blog)
    ticking = "n=0; while sleep 1; do n=$((n + 1)); echo ok tests/test_$n.py; done"
    tasks = [
        {"id": "schema", "title": "Orders table", "run": "echo 'create table orders ();' > orders.sql"},
        {"id": "refunds", "title": "Refund endpoint", "run": ticking},
        {"id": "guide", "title": "Guide to orders", "run": ticking},
    ]
    rig.dagmux("run", rig.plan(*tasks, name="orders"), "--yes", "--detach", "--slots", 3, cwd=api)
    camera = Camera(rig, folder, ["dagmux", "--all"], api)
    camera.wait(lambda run: "schema" in run.decisions)
    until(lambda: camera.screen().count("your turn") >= 2, camera.screen)
    camera.select("refunds")
    camera.take("all", see="ok tests/test_3.py")


def sessions(rig: Rig, folder: Path) -> None:
    """Four sessions in one repository: one has landed, one waits for its landing, and two are at work."""
    shop = rig.folder / "shop"
    login = "def sign_in(users, email, password):\n    user = users.get(email)\n"
    rig.commit({"login.py": f"{login}    return user is not None and user.accepts(password)\n"})
    rig.git("clone", "-q", str(rig.repo), str(shop))
    rig.agent(SESSION_AGENT, interactive=True, args=["{prompt}"])
    for prompt in (
        "Add a changelog",
        "Fix the login test",
        "Find out why the feed is slow",
        "Try a faster parser",
    ):
        rig.dagmux("new", prompt, cwd=shop)
    camera = Camera(rig, folder, ["dagmux", "--run", "fix-login-test"], shop)
    until(lambda: camera.screen().count("your turn") >= 4, camera.screen)
    rig.dagmux("land", "--run", "add-changelog", "--yes", cwd=shop)
    camera.resize(LOW)
    camera.take("sessions", see="the same account")


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    scenes = {scene.__name__: scene for scene in (demo, large, everything, sessions)}
    for scene in [scenes[name] for name in sys.argv[2:] or scenes]:
        with tempfile.TemporaryDirectory() as scratch, closing(Rig(scratch)) as rig:
            scene(rig, folder)


if __name__ == "__main__":
    main()
