"""The fixtures' counterparts for programs that run without pytest: the soak and the benchmarks."""

import contextlib
import shutil
import tempfile
from pathlib import Path

from support.jvms import Jvms
from support.program import Jdiag


class Folders:
    """Makes folders as pytest's tmp_path_factory does."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="jdiag-harness-"))

    def mktemp(self, name):
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.root))


@contextlib.contextmanager
def harness(jdk):
    """Gives (jdiag, jvms). After a failure their folders stay, with the JVMs' output."""
    folders = Folders()
    jdiag = Jdiag(folders.mktemp("home"), folders.mktemp("work"))
    jvms = Jvms(folders, jdk)
    try:
        yield jdiag, jvms
    finally:
        jdiag.stop_all()
        jvms.stop_all()
    shutil.rmtree(folders.root)
