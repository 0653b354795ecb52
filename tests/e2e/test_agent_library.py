"""One libjdiag.so loads under any libc, and calls nothing that could harm its host."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT, native
from support.program import AGENT, BINARY, COUNTS

pytestmark = pytest.mark.skipif(bool(COUNTS), reason="an agent that counts its lines needs libc")

# All of these are in musl and in glibc 2.17. None prints, exits, aborts or starts a process.
IMPORTS = set("""
    __errno_location accept4 bind clock_gettime close closedir connect dladdr dlopen dlsym fchmod
    free geteuid getpid getrlimit getsockopt listen malloc memcmp memcpy memmove memset open opendir
    ppoll prctl pthread_attr_destroy pthread_attr_init pthread_attr_setstacksize pthread_create
    pthread_detach pthread_getcpuclockid pthread_getspecific pthread_join pthread_mutex_lock
    pthread_mutex_unlock pthread_self read readdir readlink recv send sendmsg shutdown sigaction
    sigaddset snprintf socket strcmp strlen strnlen strrchr syscall sysconf unlink
""".split())

# None of these allocates, takes a lock, or uses stdio or a dynamic thread-local variable.
SIGNAL_IMPORTS = {"__errno_location", "clock_gettime", "memcpy", "memset", "pthread_getspecific",
                  "syscall", "agent", "_GLOBAL_OFFSET_TABLE_"}


def output_of(*command, **more):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **more)
    assert done.returncode == 0, done.stderr
    return done.stdout


def symbols(*arguments):
    return {line.split()[-1] for line in output_of("nm", "-A", *arguments).splitlines()}


@pytest.fixture
def old_glibc():
    root = os.environ.get("JDIAG_GLIBC_SYSROOT")
    if not root:
        pytest.skip("there is no glibc 2.17: set JDIAG_GLIBC_SYSROOT to a sysroot that has it")
    assert (Path(root) / "lib64" / "libc-2.17.so").exists()
    return Path(root)


def test_the_binary_holds_this_very_library():
    assert AGENT.read_bytes() in BINARY.read_bytes()


def test_it_imports_only_what_is_allowed_and_exports_only_its_entry_points():
    assert symbols("-D", "--undefined-only", AGENT) - IMPORTS == set()
    assert symbols("-D", "--defined-only", AGENT) == {"Agent_OnAttach", "Agent_OnLoad"}


def test_signal_code_calls_only_what_is_safe_in_a_handler():
    built = BINARY.parent / "jvmti-agent" / "CMakeFiles" / "jdiag_agent.dir"
    if not built.exists():
        pytest.skip(f"{BINARY} is not in its build folder")
    objects = [built / folder / f"{source.name}.o" for folder in ("shared", "signal")
               for source in (ROOT / "jvmti-agent" / folder).glob("*.c")]
    assert built / "signal" / "handler.c.o" in objects
    (processor,) = built.glob("**/arch/*/signal_safe.c.o")
    objects.append(processor)
    outside = symbols("--undefined-only", *objects) - symbols("--defined-only", "-g", *objects)
    assert outside - SIGNAL_IMPORTS == set()


def test_it_needs_no_library_and_runs_nothing_when_loaded():
    """A missing library keeps an agent out of small images; a constructor holds up safepoints."""
    dynamic = output_of("readelf", "--dynamic", "--wide", AGENT)
    for tag in ("(NEEDED)", "(VERNEED)", "(INIT)", "(INIT_ARRAY)", "(TEXTREL)"):
        assert tag not in dynamic
    assert "NOW" in dynamic and "NODELETE" in dynamic
    segments = output_of("readelf", "--segments", "--wide", AGENT)
    assert " TLS " not in segments and "GNU_STACK" in segments and "RWE" not in segments


def test_it_loads_in_a_musl_program(tmp_path):
    if not shutil.which("musl-gcc"):
        pytest.skip("there is no musl-gcc: install musl-tools")
    load = native.program("load", tmp_path, compiler="musl-gcc")
    assert "ld-musl" in output_of("readelf", "--segments", load)
    assert output_of(load, AGENT, cwd=tmp_path) == "Agent_OnAttach: -1\n"


def test_it_loads_on_glibc_2_17(tmp_path, old_glibc):
    libraries = old_glibc / "lib64"
    # Like the java launcher, the program brings libpthread and libdl.
    load = native.program("load", tmp_path, f"--sysroot={old_glibc}", f"-B{old_glibc}/usr/lib64",
                          f"-L{libraries}", "-Wl,--no-as-needed", "-lpthread", "-ldl")
    assert output_of(libraries / "ld-2.17.so", "--library-path", libraries, load, AGENT,
                     cwd=tmp_path) == "Agent_OnAttach: -1\n"
