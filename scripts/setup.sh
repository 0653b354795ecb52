# shellcheck shell=bash
# Functions that the scripts share, to install packages, find a JDK, build and test.
# Source it; it changes to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Names joined by "|" are alternatives: the first one that apt offers is installed.
# shellcheck disable=SC2034 # read by the scripts that source this
{
    BUILD_PACKAGES=(
        build-essential cmake
        'openjdk-17-jdk-headless|openjdk-21-jdk-headless|openjdk-25-jdk-headless'
        libsodium-dev libjansson-dev libpcre2-dev libunistring-dev zlib1g-dev
        libelf-dev libunwind-dev liblzma-dev libzstd-dev libdeflate-dev nettle-dev
    )
    SERVICE_PACKAGES=(
        'libtomcat10-embed-java|libtomcat11-embed-java|libtomcat9-embed-java'
        libhikaricp-java libh2-java libjackson2-databind-java liblog4j2-java libslf4j-java
    )
    PACKAGING_PACKAGES=(umoci busybox-static)
    TEST_PACKAGES=(
        "${PACKAGING_PACKAGES[@]}" curl git zsh fish mandoc python3-yaml
        libcmocka-dev python3-pytest python3-pytest-xdist
        bubblewrap procps strace util-linux libcap2-bin musl-tools libjemalloc2 libtcmalloc-minimal4
        openssh-client python3-jsonschema age visualvm protobuf-compiler golang-go
        golang-github-google-pprof-dev
        libjetty9-java libnetty-java libcommons-dbcp2-java libgoogle-gson-java liblogback-java
        tomcat10-common activemq
        chromium chromium-driver python3-selenium fonts-dejavu-core
    )
    # With JDIAG_TEST_KUBERNETES. The last has the container runtimes' default seccomp profile.
    CLUSTER_PACKAGES=(openssl python3-seccomp golang-github-containers-common)
    LINT_PACKAGES=(
        clang clang-format clang-tidy libclang-rt-dev shellcheck flake8 eslint node-typescript
    )
}

# Runs a command at the lowest priority. Ctrl-C still ends it, although a script's background jobs
# start with SIGINT ignored.
IN_BACKGROUND=(env --default-signal=INT nice -n 19)

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300 "$@")
    if [[ $EUID != 0 ]]; then
        command -v sudo >/dev/null || die "installing them needs root or sudo"
        command=(sudo "${command[@]}")
    fi
    "${command[@]}"
}

# One list that cannot be fetched fails the update, though the packages may all be in the others.
update_package_lists() {
    apt_get update || say "Some package lists could not be updated; going on with the rest"
}

any_installed() {
    local name
    for name in ${1//|/ }; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$name" 2>&1) =~ (^|$'\n')installed ]] && return
    done
    return 1
}

first_offered() {
    local name
    for name in ${1//|/ }; do
        if [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]]; then
            echo "$name"
            return
        fi
    done
    die "apt offers no ${1//|/ or }; on Ubuntu, enable the universe component"
}

install_missing() {
    if ! command -v apt-get >/dev/null; then
        say "There is no apt here, so nothing is installed. You need the equivalents of these" \
            "Debian packages: $*"
        return
    fi
    local wanted missing=() names=()
    for wanted in "$@"; do
        any_installed "$wanted" || missing+=("$wanted")
    done
    [[ ${#missing[@]} != 0 ]] || return 0

    say "These packages are missing, and will now be installed with apt-get:"
    printf '%s\n' "${missing[*]}" | sed -E 's/\|[^ ]+/ (or another version)/g' |
        fold -s -w 94 | sed 's/^/    /' >&2
    update_package_lists
    for wanted in "${missing[@]}"; do
        names+=("$(first_offered "$wanted")")
    done
    apt_get install -y --no-install-recommends "${names[@]}"
}

# Points JAVA_HOME at a JDK 17 or later, keeping the user's if it is one.
choose_jdk() {
    local home on_path
    on_path=$(readlink -f "$(command -v javac)") || true
    for home in "${JAVA_HOME:-}" /usr/lib/jvm/java-{17,21,25}-openjdk-* "${on_path%/bin/javac}"; do
        if [[ -n $home && $("$home/bin/javac" -version 2>&1) =~ javac\ ([0-9]+) ]] &&
            ((BASH_REMATCH[1] >= 17)); then
            export JAVA_HOME=$home
            return
        fi
    done
    die "found no JDK 17 or later; install one, or set JAVA_HOME"
}

# logged DIRECTORY COMMAND...  Runs one step of a build, and shows its output only if it fails.
logged() {
    local log=$1/build.log
    if ! "${@:2}" >>"$log" 2>&1; then
        tail -n 60 "$log" >&2
        die "the build failed; all of its output is in $log"
    fi
}

# configure DIRECTORY [CMAKE_OPTION]...
configure() {
    say "Building in $1/"
    mkdir -p "$1"
    : >"$1/build.log"
    logged "$1" cmake -B "$@"
}

# build DIRECTORY [CMAKE_OPTION]...
build() {
    configure "$@"
    logged "$1" cmake --build "$1" --parallel "$(nproc)"
}

# unit_tests DIRECTORY
unit_tests() {
    (cd "$1" && ctest --output-on-failure --no-tests=error --parallel "$(nproc)")
}

# test_group GROUP WORKERS [PYTEST_ARGUMENT]...  Runs one of the groups of end-to-end tests that
# tests/e2e/schedule.py describes.
test_group() {
    local priority=()
    [[ $1 != background ]] || priority=("${IN_BACKGROUND[@]}")
    # The system's Python, since that is the one for which apt installs pytest.
    JDIAG_TEST_GROUP=$1 "${priority[@]}" /usr/bin/python3 -m pytest -n "$2" --dist loadfile "${@:3}"
}

# all_tests DIRECTORY [PYTEST_ARGUMENT]...  Builds what is configured there, and runs every test,
# even after one has failed.
all_tests() {
    local directory=$1 cores alone=0 background=0 unit=0 parallel=0 job
    shift
    cores=$(nproc)
    logged "$directory" cmake --build "$directory" --parallel "$cores" --target jdiag check_walker

    say "End-to-end tests that need the cores to themselves (at $SECONDS s)"
    (
        logged "$directory" "${IN_BACKGROUND[@]}" cmake --build "$directory" --parallel "$cores"
        test_group background "${JDIAG_TEST_WORKERS:-$cores}" "$@"
    ) >"$directory/background.log" 2>&1 &
    job=$!
    test_group alone 0 "$@" || alone=$?

    # At the lowest priority they would get almost no CPU time beside the last group.
    say "End-to-end tests that need no JVM, which were started in the background (at $SECONDS s)"
    wait "$job" || background=$?
    cat "$directory/background.log"

    say "Unit tests (at $SECONDS s)"
    unit_tests "$directory" || unit=$?

    # Most of these wait about as long as they compute.
    say "The other end-to-end tests (at $SECONDS s)"
    test_group parallel "${JDIAG_TEST_WORKERS:-$((2 * cores))}" "$@" || parallel=$?

    # pytest gives status 5 if the arguments choose no test, which may be so for some of the groups.
    if [[ $unit,$alone,$background,$parallel != 0,[05],[05],[05] ]]; then
        say "FAILED, after $SECONDS s. Exit statuses: unit tests $unit, alone $alone," \
            "background $background, parallel $parallel"
        return 1
    fi
    [[ $alone,$background,$parallel != 5,5,5 ]] || die "the arguments choose no end-to-end test"
    say "All tests passed, in $SECONDS s"
}
