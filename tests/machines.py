# SPDX-License-Identifier: Apache-2.0
"""Background processes, and two "machines": network namespaces joined by a veth pair, which need no privilege."""
import os
import select
import subprocess
import time


class Background:
    """A process whose standard output is read line by line, and whose standard error goes to a file."""

    def __init__(self, command, env, log, **options):
        self.log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen([str(word) for word in command], env=env, stdin=subprocess.PIPE,
                                            stdout=subprocess.PIPE, stderr=errors, bufsize=0, **options)
        self.pid = self.process.pid

    def line(self, seconds=20):
        deadline = time.monotonic() + seconds
        text = b""
        while not text.endswith(b"\n"):
            ready = select.select([self.process.stdout], [], [], max(0, deadline - time.monotonic()))[0]
            byte = self.process.stdout.read(1) if ready else b""
            assert byte, f"{self.process.args} said {text!r} and no more ({self.process.poll()}): {self.errors()}"
            text += byte
        return text.decode().rstrip("\n")

    def errors(self):
        return self.log.read_text(errors="replace")

    def kill(self):
        self.process.kill()
        self.process.wait(20)


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the wait timed out"
        time.sleep(0.02)
    return value


class Machine:
    """A network namespace with loopback up. It lasts as long as its holder process."""
    AS_ROOT = os.geteuid() == 0

    def __init__(self, run, start, beside=None):
        user = [] if self.AS_ROOT or beside else ["--user", "--map-root-user"]
        # UCX finds interfaces in /sys, which shows the namespace in which it was mounted.
        holder = start(*(beside.enter if beside else []), "unshare", *user, "--net", "--mount",
                       "sh", "-ec", "mount -t sysfs sysfs /sys; echo; exec cat")
        holder.line()
        self.run = run
        self.pid = holder.pid
        self.namespace = f"/proc/{holder.pid}/ns"
        self.enter = ["nsenter", "-t", holder.pid, "--net", "--mount", "--wd"]
        self.enter += [] if self.AS_ROOT else ["--user", "--preserve-credentials"]
        self.ip("link set lo up")

    def ip(self, *commands):
        self.run(*self.enter, "ip", "-batch", "-", input="\n".join(commands))


def dpu_and_host(run, start, dpu_prefix=24):
    """Two machines, at 192.0.2.1 and 192.0.2.2 on a veth pair whose ends are both named `wire`."""
    dpu = Machine(run, start)
    host = Machine(run, start, beside=dpu)
    dpu.ip(f"link add wire type veth peer name wire netns {host.pid}", f"address add 192.0.2.1/{dpu_prefix} dev wire",
           "link set wire up")
    host.ip("address add 192.0.2.2/24 dev wire", "link set wire up")
    for machine in dpu, host:
        eventually(lambda: "state UP" in run(*machine.enter, "ip", "link", "show", "wire").stdout)
    return dpu, host


class TwoMachines:
    """A DPU side that runs `softdpu node`, and a host. `dpu_env` and `host_env` share a key, and no directory."""

    def __init__(self, run, start, folder):
        self.dpu, self.host = dpu_and_host(run, start)
        (folder / "key").write_text("a key that both machines have\n")
        (folder / "key").chmod(0o600)
        self.dpu_env = {"SOFTDPU_DIR": str(folder / "dpu"), "SOFTDPU_KEY_FILE": str(folder / "key")}
        self.gateway = start(*self.dpu.enter, "softdpu", "node", "--listen", "192.0.2.1:0", env=self.dpu_env)
        self.address = self.gateway.line().split()[-1]
        self.host_env = {**self.dpu_env, "SOFTDPU_DIR": str(folder / "host"), "SOFTDPU_NODE": self.address}
