"""One Slurm job for each place. The job runs `dagmux.host.remote.holder`, and `srun` reaches into it."""

import re
import shlex
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dagmux.base.text import one_line
from dagmux.errors import DagmuxError
from dagmux.host.model import NoAnswer
from dagmux.host.remote.places.cluster import PROBE_SECONDS, Cluster, Record, Records, Seen, ask, unreachable
from dagmux.host.remote.places.protocol import HOLDER, Address, dagmux_command
from dagmux.host.remote.places.ssh import over_ssh
from dagmux.run import places

ENDINGS = {
    "BOOT_FAIL": "lost its node, which did not boot",
    "CANCELLED": "was cancelled",
    "COMPLETED": "was ended from within",
    "DEADLINE": "missed its deadline",
    "FAILED": "failed",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was pre-empted",
    "REVOKED": "was revoked",
    "TIMEOUT": "ran out of time",
}
"""The final states of `man squeue`."""
HALTED = {
    "COMPLETING": "is ending",
    "STAGE_OUT": "is ending",
    "STOPPED": "is stopped",
    "SUSPENDED": "is suspended",
}
LOGIN_VARIABLES = (
    "HOME",
    "LANG",
    "LOGNAME",
    "PATH",
    "SHELL",
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "TERM",
    "USER",
)
"""Slurm hands its caller's environment to the job, so on the login node itself it is given only these."""

_START = "dagmux-output:"
"""What comes before this line was printed by the user's login scripts."""
_SQUEUE = (
    "unset SQUEUE_ACCOUNT SQUEUE_LICENSES SQUEUE_NAMES SQUEUE_PARTITION SQUEUE_QOS; "
    "squeue --me --all --noheader --states=all"
)
_SILENT = re.compile(r"Unable to contact slurm controller|Socket timed out|Zero Bytes were|temporarily un")
_FULL = re.compile(r"MaxSubmitJob|GrpSubmitJob")


class Job(NamedTuple):
    id: str
    state: str
    node: str
    reason: str


_clusters: dict[str, Cluster[Job]] = defaultdict(Cluster)


class SlurmPlace:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._records = Records(address)
        self._cluster = _clusters[address.host.target]

    def is_requested(self) -> bool:
        return self._records.is_accepted()

    def request(self) -> None:
        self._cluster.listing(self._list)  # A cluster that does not answer is sent no request.
        record = self._records.begin()
        self._submit(record.name)
        self._records.write(replace(record, accepted=time.time()))

    def standing(self, since: float = 0) -> places.Queued | places.Ended | None:
        record = self._records.current()
        seen = self._records.seen(record.name)
        if seen.ended:
            return places.Ended(seen.ended)
        listing = self._cluster.listing(self._list, since)
        job = listing.items.get(record.name)
        if not job and listing.began <= record.accepted:
            return places.Queued("Slurm has just been asked")
        job = job or self._from_accounting(record)
        why = standing_of(job) if job else places.Ended("Slurm no longer lists its job")
        ended = why.reason if isinstance(why, places.Ended) else ""
        self._records.note(record.name, Seen((job.node if job else "") or seen.node, ended))
        if isinstance(why, places.Unreachable):
            raise NoAnswer(why)
        return why

    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        name = self._records.current().name
        job = self._cluster.listing(self._list).items.get(name)
        if not job:
            raise unreachable("Slurm does not list its job")
        # Without --unbuffered, srun holds output back until a line ends.
        srun = ["srun", f"--jobid={job.id}", "--overlap", "--nodes=1", "--ntasks=1", "--chdir=/", "--quiet"]
        srun += ["--export=ALL", "--pty" if terminal else "--unbuffered", "env", f"{HOLDER}={name}"]
        return on_login_node(self._address, ["sh", "-lc", 'exec "$@"', "sh", *srun, *argv], terminal=terminal)

    def reopen(self) -> bool:
        record = self._records.current()
        # A folder that the login node sees too is on a shared file system, so any node will do.
        is_shared = self._run('if test -d "$HOME/$1"; then echo shared; fi', self._address.folder)
        node = self._records.seen(record.name).node
        stem, _, number = record.name.partition(".")
        name = f"{stem}.{int(number or 0) + 1}"
        self._records.note(name, Seen(node))
        self._submit(name, *([f"--nodelist={node}"] if node and not is_shared else []))
        self._records.write(Record(name, time.time(), is_reopened=True))
        return True

    def release(self) -> None:
        if record := self._records.read():
            with self._cluster.turn():
                self._run(
                    "unset SCANCEL_ACCOUNT SCANCEL_BATCH SCANCEL_FULL SCANCEL_INTERACTIVE SCANCEL_PARTITION "
                    'SCANCEL_QOS SCANCEL_STATE; scancel --quiet --user="$(id -u)" --name="$1"',
                    record.name,
                )
        self._records.forget()

    def _submit(self, name: str, *more: str) -> None:
        """Submit the job unless Slurm has it. Of two that cross on the way, `singleton` lets only one run."""
        options = ["--output=/dev/null", "--chdir=/", "--dependency=singleton", *self._address.host.args]
        options += [*more, f"--job-name={name}", "--nodes=1", "--no-requeue"]
        script = f'known=$({_SQUEUE} --name="$1") || exit; shift; test -n "$known" || sbatch "$@"'
        with self._cluster.turn():
            self._cluster.raise_if_full()
            try:
                self._run(script, name, *options, given=self._job_script(name))
            except DagmuxError as refusal:
                if _FULL.search(refusal.message):
                    raise self._cluster.full(refusal.message) from None
                raise DagmuxError(refusal.message, "Check the host's `args`.") from None

    def _job_script(self, name: str) -> str:
        if self._address.is_probe:
            return f"#!/bin/sh\nexec sleep {PROBE_SECONDS}\n"
        holder = shlex.join(dagmux_command(self._address.host, "serve-host", "--hold", name))
        # The trap makes sh wait for the holder. Where dagmux cannot start, the job stays for a while, so
        # that the link can say why.
        return (
            f"#!/bin/sh\ntrap : TERM\n{holder}\ncode=$?\n"
            f"case $code in 1 | 2 | 126 | 127) sleep {PROBE_SECONDS} ;; esac\nexit $code\n"
        )

    def _list(self) -> dict[str, Job]:
        try:
            return parse_jobs(self._run(f"{_SQUEUE} --format='%i|%T|%B|%j|%r'"))
        except DagmuxError as refusal:
            raise unreachable(refusal.message) from None

    def _from_accounting(self, record: Record) -> Job | None:
        """squeue forgets a job five minutes after its end. sacct knows it, where accounts are kept."""
        since = f"now-{int(time.time() - record.accepted) // 3600 + 1}hours"
        script = 'sacct --allocations --noheader --parsable2 --name="$1" --starttime="$2" --format="$3" || :'
        with self._cluster.turn():
            printed = self._run(script, record.name, since, "JobID,State,NodeList,JobName,Reason")
        job = parse_jobs(printed).get(record.name)
        return job if job and job.state in ENDINGS else None

    def _run(self, script: str, *arguments: str, given: str = "") -> str:
        """What a script prints on the login node. Raises `DagmuxError` where Slurm refuses."""
        argv = ["sh", "-lc", f"echo; echo {_START}; {script}", "sh", *arguments]
        answer = ask(on_login_node(self._address, argv), self._address.env, given)
        _, has_started, printed = answer.output.partition(f"\n{_START}\n")
        if not has_started or answer.code == 255 or (answer.code and _SILENT.search(answer.complaint)):
            raise unreachable(answer.complaint)
        if answer.code:
            raise DagmuxError(f"Slurm refuses: {answer.complaint}")
        return printed.strip()


def on_login_node(address: Address, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
    if address.host.target:
        return over_ssh(address.host.target, argv, terminal=terminal)
    return [
        "env",
        "-i",
        *(f"{name}={address.env[name]}" for name in LOGIN_VARIABLES if name in address.env),
        *argv,
    ]


def parse_jobs(printed: str) -> dict[str, Job]:
    """The jobs by name. Of two with one name the first counts, since the second cannot run before it ends."""
    rows = re.findall(r"^(\d+)\|([A-Z_]+)[^|\n]*\|([^|\n]*)\|(dagmux-[^|\n]*)\|(.*)$", printed, re.MULTILINE)
    return {
        name: Job(id, state, node if re.fullmatch(r"[\w.-]+", node) else "", one_line(reason))
        for id, state, node, name, reason in sorted(rows, key=lambda row: -int(row[0]))
    }


def standing_of(job: Job) -> places.Queued | places.Unreachable | places.Ended | None:
    if job.state in ("RUNNING", "RESIZING", "SIGNALING"):
        return None
    if (job.state, job.reason) == ("FAILED", "JobLaunchFailure"):
        # Slurm says the same of a job that it has killed under `OverMemoryKill`.
        return places.Ended(f"Slurm job {job.id} ran out of memory, was killed or could not start")
    if job.state in ENDINGS:
        return places.Ended(f"Slurm job {job.id} {ENDINGS[job.state]}")
    if job.state in HALTED:
        return places.Unreachable(f"Slurm job {job.id} {HALTED[job.state]}")
    state = job.state.lower().replace("_", " ")
    reason = "" if job.reason == "None" else f" ({job.reason})"
    return places.Queued(f"Slurm job {job.id} is {state}{reason}")
