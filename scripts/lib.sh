# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the top of the source tree.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

# What the library, the tools and the examples are built with, and what the tests add.
BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkgconf libuv1-dev liburing-dev libhttp-parser-dev
    libhiredis-dev)
# shellcheck disable=SC2034 # The scripts that source this file use it.
TEST_PACKAGES=("${BUILD_PACKAGES[@]}" libcmocka-dev python3 python3-prometheus-client socat curl
    redis-tools g++)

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

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || printf '%s\n' "$output" >&2
    return "$status"
}
