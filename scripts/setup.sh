# shellcheck shell=bash
# What the scripts share: finding, installing, building and testing.
# Source it; it changes to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Of names joined by "|" any one will do, and the first that the system offers is installed.
# shellcheck disable=SC2034 # read by the scripts that source this
{
    BUILD_PACKAGES=(
        build-essential cmake
        'openjdk-17-jdk-headless|openjdk-21-jdk-headless|openjdk-25-jdk-headless'
        libsodium-dev libjansson-dev libpcre2-dev libunistring-dev zlib1g-dev
        libelf-dev libunwind-dev liblzma-dev libzstd-dev
    )
    SERVICE_PACKAGES=(
        'libtomcat10-embed-java|libtomcat11-embed-java|libtomcat9-embed-java'
        libhikaricp-java libh2-java libjackson2-databind-java liblog4j2-java libslf4j-java
    )
    PACKAGING_PACKAGES=(umoci busybox-static)
    TEST_PACKAGES=(
        "${PACKAGING_PACKAGES[@]}" curl git zsh fish mandoc python3-yaml
        libcmocka-dev python3-pytest python3-pytest-xdist
        bubblewrap procps strace util-linux libcap2-bin musl-tools
        openssh-client python3-jsonschema age visualvm protobuf-compiler golang-go
        golang-github-google-pprof-dev
        libjetty9-java libnetty-java libcommons-dbcp2-java libgoogle-gson-java liblogback-java
        chromium chromium-driver python3-selenium fonts-dejavu-core
    )
    # With JDIAG_TEST_KUBERNETES. The last has the container runtimes' default seccomp profile.
    CLUSTER_PACKAGES=(openssl python3-seccomp golang-github-containers-common)
    LINT_PACKAGES=(
        clang clang-format clang-tidy libclang-rt-dev shellcheck flake8 eslint node-typescript
    )
}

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
        say "There is no apt here, so nothing is installed. Debian calls what is needed: $*"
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

# build FOLDER [CMAKE_OPTION]...  Shows the build's output only if it fails.
build() {
    local folder=$1
    shift
    say "Building in $folder/"
    mkdir -p "$folder"
    if ! { cmake -B "$folder" "$@" && cmake --build "$folder" --parallel "$(nproc)"; } \
        >"$folder/build.log" 2>&1; then
        tail -n 60 "$folder/build.log" >&2
        die "the build failed; all of its output is in $folder/build.log"
    fi
}

# end_to_end [PYTEST_ARGUMENT]...  Most tests wait more than they compute, so they run side by side;
# then those that need the cores to themselves.
end_to_end() {
    # The system's Python, since that is the one for which apt installs pytest.
    local pytest=(/usr/bin/python3 -m pytest) none_chosen=5 shared=0 alone=0
    JDIAG_TEST_ALONE=never "${pytest[@]}" -n "${JDIAG_TEST_WORKERS:-3}" --dist loadfile "$@" ||
        shared=$?
    JDIAG_TEST_ALONE=only "${pytest[@]}" "$@" || alone=$?
    case $shared,$alone in
    0,0 | "0,$none_chosen" | "$none_chosen,0") return 0 ;;
    *) return 1 ;;
    esac
}
