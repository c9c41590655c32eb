# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the source tree.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

# Outside the tree, so that every checkout shares it. The toolchain files look in the same place.
CACHE=${QUERN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/quern}

# What the library, the tools and the examples are built with, and what the tests add.
BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkgconf libuv1-dev liburing-dev libhttp-parser-dev
    libhiredis-dev libssl-dev libcurl4-openssl-dev libpq-dev)
# shellcheck disable=SC2034 # The scripts that source this file use it.
TEST_PACKAGES=("${BUILD_PACKAGES[@]}" libcmocka-dev python3 python3-prometheus-client socat curl
    openssl gnutls-bin redis-tools postgresql g++ clang libfmt-dev)

# Messages go to standard error, so that a script's own output can be piped.
say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# need_packages PACKAGE...: installs those of these Debian packages that are missing, and says so.
need_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "Not Debian or Ubuntu: assuming that this system has its own versions of: $*"
        return
    fi

    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    local advice="as root, run: apt-get update && apt-get install ${missing[*]}"
    say "Installing missing packages: ${missing[*]}"
    if (($(id -u) != 0)); then
        # `sudo true` asks for a password if there is a terminal to ask on.
        if ! command -v sudo >/dev/null || ! sudo true; then
            die "cannot install packages without root or sudo; $advice"
        fi
        as_root=(sudo)
    fi
    # One broken source fails the update, though the others may hold all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || say "Some package lists could not be updated"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
        die "the installation failed; $advice"
}

# need_conda_packages NAME PACKAGE...: installs conda-forge's packages into $CACHE/NAME, once.
need_conda_packages() {
    local prefix=$CACHE/$1
    shift
    [[ $(cat "$prefix/installed" 2>/dev/null) != "$*" ]] || return 0
    command -v micromamba >/dev/null || die "needs micromamba on PATH, to install: $*"
    say "Installing into $prefix: $*"
    rm -rf "$prefix"
    quietly micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "$@" || die "cannot install: $*"
    echo "$*" >"$prefix/installed"
}

# run_parts FUNCTION PART...: calls `FUNCTION PART` for each part, and prints a table of the results.
# A part stops at its first failed command, and the later parts still run.
run_parts() {
    local function=$1 part began result summary=() failed=()
    for part in "${@:2}"; do
        say "Checking $part"
        began=$SECONDS result=ok
        # Bash ignores `set -e` in whatever is run as a condition, so the status is read afterwards.
        set +e
        (
            set -e
            "$function" "$part"
        )
        # shellcheck disable=SC2181
        (($? == 0)) || { result=FAILED && failed+=("$part"); }
        set -e
        summary+=("$(printf '%-14s %-6s %4d s' "$part" "$result" $((SECONDS - began)))")
    done
    printf '%s\n' "${summary[@]}" >&2
    ((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}
