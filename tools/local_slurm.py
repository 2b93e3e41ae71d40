"""A real two-node Slurm cluster on loopback, from Debian's packages, with nothing installed and nothing run as root.

It has no authentication, so any user of this machine can submit to it: use it on a machine of your own.
"""

import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

PACKAGES = ["slurmd", "slurmctld", "slurm-client", "slurm-wlm-basic-plugins", "libhwloc15", "liblua5.1-0", "libmunge2"]
UNPACKED = Path(sys.prefix) / "slurm"
NODES = ("n1", "n2")


def unpack() -> None:
    if UNPACKED.exists():
        return
    with tempfile.TemporaryDirectory(dir=UNPACKED.parent) as folder:
        subprocess.run(["apt-get", "download", "-qq", *PACKAGES], cwd=folder, check=True)
        root = Path(folder) / "root"
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg", "-x", package, root], check=True)
        for daemon in (root / "usr/sbin").glob("*-wlm"):
            daemon.with_name(daemon.name.removesuffix("-wlm")).symlink_to(daemon.name)
        root.rename(UNPACKED)


@dataclass(frozen=True)
class Cluster:
    home: Path  # a folder that its jobs can write in
    environment: dict[str, str]
    user: dict[str, Any]  # arguments that make subprocess run as the cluster's user

    def start(self, *command: object, **options: Any) -> subprocess.Popen[str]:
        words = [str(word) for word in command]
        return subprocess.Popen(words, env=self.environment, cwd=self.home, text=True, **self.user, **options)

    def run(self, *command: object) -> str:
        process = self.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        if process.returncode:
            raise RuntimeError(f"{command} ended with {process.returncode}:\n{output}{errors}")
        return output

    def wait_until_idle(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while queue := self.run("squeue", "--noheader"):
            if time.monotonic() > deadline:
                raise TimeoutError(f"still in the queue:\n{queue}")
            time.sleep(0.5)


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def _configuration(home: Path, user: str, plugins: Path) -> str:
    host, (port, *node_ports) = socket.gethostname().partition(".")[0], _free_ports(1 + len(NODES))
    if not socket.gethostbyname(host).startswith("127."):
        raise RuntimeError(f"{host} does not resolve to a loopback address, so the daemons would listen beyond it")
    settings = f"""
        ClusterName=local SlurmctldHost={host}(127.0.0.1) SlurmctldPort={port} SlurmUser={user} SlurmdUser={user}
        AuthType=auth/none CredType=cred/none AuthInfo=cred_expire=5 CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        ProctrackType=proctrack/linuxproc TaskPlugin=task/none JobAcctGatherType=jobacct_gather/none KillWait=10
        SelectType=select/cons_tres SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides ReturnToService=2
        SchedulerParameters=batch_sched_delay=0,sched_interval=1 GresTypes=gpu MailProg=/bin/true PluginDir={plugins}
        StateSaveLocation={home}/state SlurmdSpoolDir={home}/spool-%n SlurmctldPidFile={home}/slurmctld.pid
        SlurmdPidFile={home}/%n.pid SlurmctldLogFile={home}/slurmctld.log SlurmdLogFile={home}/%n.log
    """
    nodes = [
        f"NodeName={node} NodeHostname={host} NodeAddr=127.0.0.1 Port={node_port} CPUs=4 RealMemory=8000 Gres=gpu:2"
        for node, node_port in zip(NODES, node_ports, strict=True)
    ]
    return "\n".join(
        [*settings.split(), *nodes, f"PartitionName=debug Nodes={','.join(NODES)} Default=YES State=UP", ""]
    )


def _stop(daemon: subprocess.Popen[str]) -> None:
    daemon.terminate()
    with suppress(subprocess.TimeoutExpired):
        daemon.wait(10)
    if daemon.poll() is None:
        for process in [*psutil.Process(daemon.pid).children(recursive=True), daemon]:
            process.kill()


@contextmanager
def local_cluster() -> Iterator[Cluster]:
    """Under root, the daemons and jobs run as `nobody`, who must be able to run this Python."""
    unpack()
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    user = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-", ignore_cleanup_errors=True)))
        shutil.chown(home, account.pw_uid, account.pw_gid)
        plugins = next(UNPACKED.glob("usr/lib/*/slurm-wlm"))
        (home / "slurm.conf").write_text(_configuration(home, account.pw_name, plugins))
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # inert; v2 would call systemd
        (home / "gres.conf").write_text("Name=gpu File=/dev/null\nName=gpu File=/dev/zero\n")  # GPUs to schedule only
        paths = [UNPACKED / "usr/bin", UNPACKED / "usr/sbin", Path(sys.executable).parent, "/usr/bin", "/bin"]
        environment = {
            "PATH": os.pathsep.join(map(str, paths)),
            "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}",
            "SLURM_CONF": str(home / "slurm.conf"),
            "HOME": str(home),
            "USER": account.pw_name,
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",
        }
        cluster = Cluster(home, environment, user)
        stepd = UNPACKED / "usr/sbin/slurmstepd"
        for command in [("slurmctld", "-D"), *(("slurmd", "-D", "-d", stepd, "-N", node) for node in NODES)]:
            stack.callback(_stop, cluster.start(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        cluster.run("srun", f"--nodes={len(NODES)}", "--immediate=60", "true")
        try:
            yield cluster
        finally:
            cluster.run("scancel", "--me")
            cluster.wait_until_idle(60)


if __name__ == "__main__":
    with local_cluster() as running:
        print(f"Slurm is up, in {running.home}. It stops when this command ends.", file=sys.stderr)
        sys.exit(running.start(*sys.argv[1:] or ["bash"]).wait())
