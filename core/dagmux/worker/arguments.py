"""The command line of `dagmux worker`. argparse alone would double its start-up time."""

USAGE = """\
Usage: dagmux worker COMMAND ...

  What a worker says to dagmux. These work only inside a worker.

Commands:
  done [-m SUMMARY] [--commit-message TEXT] [--checkpoint]
                                    The task is finished. What is uncommitted is committed for you.
                                    The first -m is the commit message, and a later one says what has
                                    changed since. --commit-message replaces the message.
  check                             Run your task's checks and the gates here. Exits 0 or 3, and costs no
                                    rework round.
  blocked -m WHY                    You cannot go on.
  plan [--local] FILE [--wait]      Hand in the plan of a plan_first task; in a session, a plan of tasks
                                    for a new run. With --local, FILE must be in your worktree or
                                    mailbox, and an agent needs no permission.
  ask TEXT [--wait]                 Ask the operator a question.
  split --id ID --prompt TEXT --files GLOB... [--outputs NAME...] [--handover] [--wait]
                                    Propose a piece. --handover gives it those of your files and
                                    outputs that you have not touched.
  verdict pass|fail [-m WHY]        A checker's finding.
  note TEXT                         Record a decision that is worth remembering.
  next                              Wait for your next message, and print it as JSON.

With --wait a command blocks, prints the reply, and exits 0 for a yes or an answer and 3 for a no.
Repeating an interrupted call continues the same wait.
"""

# For each command: the name of its one positional argument, its options, and those that it needs.
GRAMMAR = {
    "done": ("", ("-m", "--commit-message", "--checkpoint"), ()),
    "blocked": ("", ("-m",), ("-m",)),
    "check": ("", (), ()),
    "plan": ("FILE", ("--local", "--wait"), ("FILE",)),
    "ask": ("TEXT", ("--wait",), ("TEXT",)),
    "split": (
        "",
        ("--id", "--prompt", "--files", "--outputs", "--handover", "--wait"),
        ("--id", "--prompt", "--files"),
    ),
    "verdict": ("pass|fail", ("-m",), ("pass|fail",)),
    "note": ("TEXT", (), ("TEXT",)),
    "next": ("", (), ()),
}
SWITCHES = ("--checkpoint", "--handover", "--local", "--wait")
LISTS = ("--files", "--outputs")


class Mistake(Exception):
    """A call that cannot be carried out, with its exit code."""

    def __init__(self, message: str, code: int = 2) -> None:
        super().__init__(message)
        self.code = code


def parse(command: str, words: "list[str]") -> "dict[str, list[str]]":
    """The values given for each option, and for the positional argument under its name."""
    if command not in GRAMMAR:
        raise Mistake(f"There is no command `{command}`. The commands are: {', '.join(GRAMMAR)}.")
    positional, options, needed = GRAMMAR[command]
    given: dict[str, list[str]] = {}
    rest, collecting = iter(words), positional
    for word in rest:
        name, equals, value = word.partition("=") if word.startswith("--") else (word, "", "")
        name = "-m" if name == "--message" else name
        if word == "--" and positional:
            given.setdefault(positional, []).extend(rest)
        elif name in options:
            values = given.setdefault(name, [])
            if name not in SWITCHES:
                values.append(value if equals else next(rest, ""))
            collecting = name if name in LISTS else positional
        elif not collecting or (word.startswith("--") and " " not in word):
            raise Mistake(f"`{command}` does not take `{word}`. See `dagmux worker --help`.")
        else:
            given.setdefault(collecting, []).append(word)
    for name in needed:
        if not "".join(given.get(name, ())).strip():
            raise Mistake(f"`{command}` needs {name}. See `dagmux worker --help`.")
    return given
