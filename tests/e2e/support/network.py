"""A network namespace of the test's own, with only loopback in it."""

import subprocess


class Network:
    """`enter` is a command prefix that enters it."""

    def __init__(self, folder, env):
        self._folder, self._env, self._servers = folder, env, []
        self._holder = subprocess.Popen(
            ["bwrap", "--die-with-parent", "--unshare-net", "--dev-bind", "/", "/", "sh", "-c",
             "echo $$ && exec cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.enter = ["nsenter", "--net", "--target", self._holder.stdout.readline().strip()]

    def serve(self, program, *flags):
        with (self._folder / f"{program.name}.log").open("ab") as log:
            self._servers.append(subprocess.Popen(
                [*self.enter, "setpriv", "--pdeathsig", "KILL", program, *flags],
                cwd=self._folder, env=self._env, stdout=log, stderr=log))
        return self._servers[-1]

    def close(self):
        for process in (*self._servers, self._holder):
            with process:
                process.kill()
