"""The JDKs under test, and compiling workloads with them."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import ROOT, WORKLOADS

CACHE = ROOT / "build" / "test-cache"

# For the JDK's tools, which end before optimised code would repay the time to compile it.
SHORT_RUN = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"]


@dataclass(frozen=True)
class Jdk:
    home: Path
    version: str  # "1.8.0_472", "17.0.15"

    @property
    def numbers(self):
        """The version as (17, 0, 15) or (8, 0, 472), for comparisons."""
        numbers = tuple(int(part) for part in re.findall(r"\d+", self.version))
        return numbers[1:] if numbers[0] == 1 else numbers

    @property
    def major(self):
        return self.numbers[0]

    @property
    def is_unsafe_for_agct(self):
        version = (*self.numbers, 0, 0)[:3]
        return (version < (8, 0, 352) or (9,) <= version <= (17, 0, 15)
                or (18,) <= version <= (21, 0, 1))

    @property
    def debian_root(self):
        """The directory with its C library, if scripts/debian-jdk unpacked it; or else None."""
        root = self.home.parent.parent.parent.parent
        return root if self.home.parent == root / "usr/lib/jvm" and root != root.parent else None

    @property
    def is_unsafe_for_jvmti(self):
        return (19,) <= self.numbers[:3] <= (21, 0, 1)

    def tool(self, name):
        return str(self.home / "bin" / name)

    def accepts(self, options):
        tried = subprocess.run([self.tool("java"), *options, "-version"], capture_output=True,
                               timeout=60)
        return tried.returncode == 0

    def __str__(self):
        return f"jdk-{self.version}"


def _jdk_at(folder):
    """The JDK in a folder or in a conda prefix, or None."""
    for home in (Path(folder) / "lib" / "jvm", Path(folder)):
        if (home / "bin" / "javac").exists():
            banner = subprocess.run([home / "bin" / "java", "-version"], capture_output=True,
                                    text=True, timeout=60, check=True).stderr
            return Jdk(home.resolve(), re.search(r'version "([\d._]+)', banner)[1])
    return None


def _installed():
    folders = sorted(Path("/usr/lib/jvm").glob("*"))
    if os.environ.get("JAVA_HOME"):
        folders.append(os.environ["JAVA_HOME"])
    if shutil.which("javac"):
        folders.append(Path(shutil.which("javac")).resolve().parents[1])
    return [jdk for jdk in map(_jdk_at, folders) if jdk]


def _listed(folders):
    for folder in filter(None, re.split(r"[:\s]+", folders)):
        jdk = _jdk_at(folder)
        if not jdk:
            raise ValueError(f"JDIAG_TEST_JDKS names {folder}, which holds no JDK")
        yield jdk


@functools.lru_cache(maxsize=None)
def all_jdks():
    """Those in JDIAG_TEST_JDKS, or else every one that is installed; oldest first."""
    listed = os.environ.get("JDIAG_TEST_JDKS")
    return sorted(set(_listed(listed) if listed else _installed()), key=lambda jdk: jdk.numbers)


def default_jdk():
    """The oldest that can run QuoteService, or None."""
    return next((jdk for jdk in all_jdks() if jdk.major >= 17), None)


def with_changed_libjvm(jdk, home, change):
    """A JDK in `home` that is links to `jdk`, but for a libjvm.so that `change(path)` alters."""
    shutil.copytree(jdk.home, home, copy_function=os.symlink, ignore_dangling_symlinks=True)
    (library,) = home.glob("**/server/libjvm.so")
    # These find the rest of the JDK by where they really are.
    for path in (library, home / "bin" / "java", *home.glob("**/libjli.so")):
        original = path.resolve()
        path.unlink()
        shutil.copy(original, path)
    change(library)
    return Jdk(home, jdk.version)


def stripped(jdk, home):
    """Without libjvm's symbol table, as some distributions ship it."""
    return with_changed_libjvm(jdk, home, lambda path: subprocess.run(["strip", path], check=True))


def _javac(jdk, release, source, classes):
    """Compiles into `classes`, which is created atomically. Returns the errors, if any."""
    with tempfile.TemporaryDirectory(dir=CACHE) as staging:
        output = Path(staging) / "classes"
        output.mkdir()
        target = ["--release", str(release)] if jdk.major > 8 else []
        done = subprocess.run(
            [jdk.tool("javac"), *SHORT_RUN, *target, "-g", "-encoding", "UTF-8", "-d", output,
             source], capture_output=True, text=True, timeout=300)
        if done.returncode != 0:
            return done.stderr
        with contextlib.suppress(OSError):  # another worker was quicker
            output.rename(classes)
    return None


def compiled(source, jdk):
    """The folder of classes for one Java file, given whole or from tests/workloads.

    It is compiled once: for Java 8 if it can be, and else for the release of `jdk`.
    """
    source = WORKLOADS / source
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:16]
    folders = {release: CACHE / f"{source.stem}-{digest}-{release}" for release in (8, jdk.major)}
    for classes in folders.values():
        if classes.exists():
            return classes
    CACHE.mkdir(parents=True, exist_ok=True)
    for release, classes in folders.items():
        errors = _javac(jdk, release, source, classes)
        if errors is None:
            return classes
    raise AssertionError(f"{jdk} cannot compile {source}:\n{errors}")
