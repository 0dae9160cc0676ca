"""A real single-node Grid Engine and Slurm from Debian's packages, in a network namespace of their own."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from helpers import wait_until

SGE_BIN, SGE_SHARE = Path("/usr/lib/gridengine"), Path("/usr/share/gridengine")
HOST = socket.gethostname().partition(".")[0]


def unavailable():
    missing = [
        name for name in ("qsub", "sbatch", "slurmctld", "munged", "unshare", "nsenter", "ip") if not shutil.which(name)
    ]
    if missing or not (SGE_BIN / "sge_qmaster").exists():
        return "needs the Grid Engine and Slurm packages that .ci/run installs"
    return None if subprocess.run(["unshare", "-n", "true"], capture_output=True).returncode == 0 else "needs root"


def edited(text, **settings):
    for name, value in settings.items():
        text, count = re.subn(rf"^{name}\s(.*\\\n)*.*$", f"{name} {value}", text, flags=re.MULTILINE)
        assert count == 1, name
    return text


class Cluster:
    def __init__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="cluster-"))
        self.dir.chmod(0o755)
        holder = subprocess.Popen(
            ["unshare", "-n", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        holder.stdout.readline()
        self.daemons = [holder]
        settings = {"SGE_ROOT": self.dir, "SGE_CELL": "default", "SGE_QMASTER_PORT": 16444, "SGE_EXECD_PORT": 16445}
        settings["SLURM_CONF"] = self.dir / "slurm.conf"
        # Put this before any command that should see the schedulers.
        self.prefix = ["nsenter", "-t", str(holder.pid), "-n", "env", *(f"{k}={v}" for k, v in settings.items())]

    def run(self, *words, check=True):
        reply = subprocess.run([*self.prefix, *map(str, words)], capture_output=True, text=True)
        assert not (check and reply.returncode), (words, reply.stdout, reply.stderr)
        return reply.stdout

    def daemon(self, *words):
        with (self.dir / "daemons.log").open("a") as log:
            self.daemons.append(
                subprocess.Popen([*self.prefix, *map(str, words)], stdout=log, stderr=log, cwd=self.dir)
            )

    def file(self, name, text):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_text(text)
        return self.dir / name

    def start(self):
        self.run("ip", "link", "set", "lo", "up")
        self.run("ip", "addr", "add", "127.0.0.2/8", "dev", "lo")  # without a second address Slurm resolves no names
        self.start_grid_engine()
        self.start_slurm()

    def start_grid_engine(self):
        for name in ("qmaster/job_scripts", "execd", "bin", "lib", "utilbin"):
            (self.dir / name).mkdir(parents=True)
        for name in ("bin", "lib", "utilbin"):
            (self.dir / name / f"lx-{'amd64' if os.uname().machine == 'x86_64' else 'arm64'}").symlink_to(SGE_BIN)
        spool = f"{self.dir}/default/common;{self.dir}/qmaster"
        bootstrap = edited(
            (SGE_SHARE / "default-bootstrap").read_text(),
            admin_user="root",
            ignore_fqdn="true",
            spooling_method="classic",
            spooling_lib="libspoolc",
            spooling_params=spool,
            binary_path=self.dir / "bin",
            qmaster_spool_dir=self.dir / "qmaster",
        )
        self.file("default/common/bootstrap", bootstrap)
        self.file("default/common/act_qmaster", "localhost\n")
        self.file("default/common/host_aliases", f"localhost {HOST}\n")
        settings = edited(
            (SGE_SHARE / "default-configuration").read_text(),
            execd_spool_dir=self.dir / "execd",
            mailer="/bin/true",
            administrator_mail="none",
            # Grid Engine knows a job's processes by a group id, so clusters that run at once must not share any.
            gid_range=f"{(first := 20000 + os.getpid() % 400 * 100)}-{first + 99}",
            min_uid=0,
            min_gid=0,
            login_shells="none",
            execd_params="INHERIT_ENV=false",
        )
        self.run(SGE_BIN / "spoolinit", "classic", "libspoolc", spool, "init")
        resources = SGE_SHARE / "util/resources"
        defaults = {"configuration": self.file("global", settings), "complexes": resources / "centry"}
        for kind, value in (defaults | {"usersets": resources / "usersets", "managers": "root"}).items():
            self.run(SGE_BIN / "spooldefaults", kind, value)
        self.daemon("SGE_ND=1", SGE_BIN / "sge_qmaster")
        wait_until(lambda: "localhost" in self.run("qconf", "-sh", check=False))
        self.run("qconf", "-as", "localhost")
        self.run("qconf", "-Ap", resources / "pe/smp")
        timing = {
            "schedule_interval": "0:0:1",
            "flush_submit_sec": 1,
            "flush_finish_sec": 1,
            "job_load_adjustments": "NONE",
        }
        self.run("qconf", "-Msconf", self.file("scheduler", edited(self.run("qconf", "-ssconf"), **timing)))
        extra = "ram_free ram_free MEMORY <= YES NO 0 0\ngpu gpu INT <= YES YES 0 0\n"
        self.run("qconf", "-Mc", self.file("complexes", self.run("qconf", "-sc") + extra))
        queue = {"qname": "all.q", "hostlist": "localhost", "slots": 4, "load_thresholds": "NONE", "pe_list": "smp"}
        queue |= {"shell": "/bin/bash", "complex_values": "ram_free=8G,mem_free=8G,gpu=2"}
        self.run("qconf", "-Aq", self.file("queue", edited(self.run("qconf", "-sq"), **queue)))
        self.daemon("SGE_ND=1", SGE_BIN / "sge_execd")
        wait_until(lambda: re.search(r"lx-\w+\s*$", self.run("qstat", "-f")))

    def start_slurm(self):
        home = self.dir
        for name in ("state", "spool"):
            (home / name).mkdir()
        self.run("mungekey", "-c", "-k", home / "munge.key")
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed", "log")]
        self.daemon("munged", "-F", f"--socket={home}/munge.sock", "--origin=127.0.0.1", *files)
        wait_until((home / "munge.sock").exists)
        settings = f"""
            ClusterName=test SlurmctldHost={HOST}(127.0.0.1) SlurmctldPort=16817 SlurmdPort=16818 SlurmUser=root
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthType=auth/munge AuthInfo=socket={home}/munge.sock
            StateSaveLocation={home}/state SlurmdSpoolDir={home}/spool SlurmctldPidFile={home}/slurmctld.pid
            SlurmdPidFile={home}/slurmd.pid MailProg=/bin/true ReturnToService=2 KillWait=2 MpiDefault=none
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none SlurmdParameters=config_overrides
            JobAcctGatherType=jobacct_gather/linux JobAcctGatherFrequency=1 JobAcctGatherParams=OverMemoryKill
            SelectType=select/cons_tres SelectTypeParameters=CR_CPU_Memory DefMemPerCPU=1500
            SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
        """.split()
        settings.append(f"NodeName=n1 NodeHostname={HOST} NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000")
        settings.append("PartitionName=shared Nodes=n1 Default=YES MaxTime=INFINITE State=UP")
        settings.append("PartitionName=short Nodes=n1 MaxTime=1 State=UP")
        self.file("slurm.conf", "\n".join(settings) + "\n")
        self.daemon("slurmctld", "-D")
        self.daemon("slurmd", "-D", "-N", "n1")
        wait_until(lambda: "idle" in self.run("sinfo", "-h", "-o", "%t", check=False))

    def jobs(self, kind):
        """The ids of the jobs that wait or run."""
        listing = self.run("qstat") if kind == "sge" else self.run("squeue", "-h", "-o", "%F")
        return set(re.findall(r"^\s*(\d+)", listing, re.MULTILINE))

    def cancel(self, kind, job, task=None):
        if kind == "sge":
            self.run("qdel", job, *(["-t", task] if task else []), check=False)
        else:
            self.run("scancel", f"{job}_{task}" if task else job, check=False)

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.communicate()
        shutil.rmtree(self.dir, ignore_errors=True)
