# shellcheck shell=bash
# Fetches from Debian's archives, and cross-builds libraries from their source packages. Source it
# after lib.sh. SUITE names a release, such as trixie; without it, the system's own is used.

# archive_apt PROGRAM ARGUMENT...: apt-get or apt-cache, with lists of its own. The system's sources
# and lists stay as they are.
archive_apt() {
    local state=$CACHE/apt${SUITE:+-$SUITE}
    "$1" -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- \
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" \
        -o Dir::State::status=/dev/null -o Acquire::Languages=none "${@:2}"
}

# update_archive_lists deb|deb-src: reads the lists from the archives that the system uses.
update_archive_lists() {
    local state=$CACHE/apt${SUITE:+-$SUITE} filter archives=''
    local format="$1 \$(REPO_URI) ${SUITE:-\$(RELEASE)} main"
    local filters=('Origin: Debian' 'Origin: Ubuntu')
    [[ ${fresh_lists:-} != "$1 $state" ]] || return 0
    [[ -z ${SUITE:-} ]] || filters=('Label: Debian')
    mkdir -p "$state/lists/partial" "$state/cache"
    for _ in known updated; do
        for filter in "${filters[@]}"; do
            archives+=$(apt-get indextargets --format "$format" "$filter")
        done
        [[ -z $archives ]] || break
        apt-get update -qq >&2 || true
    done
    [[ -n $archives ]] || die "apt knows no archive with ${filters[*]}; as root, run: apt-get update"
    sort -u <<<"$archives" >"$state/sources.list"
    quietly archive_apt apt-get update || die "cannot read the lists of packages"
    fresh_lists="$1 $state"
}

# unpack_debian_source PACKAGE FOLDER: makes FOLDER anew, with the source in FOLDER/source.
unpack_debian_source() {
    need_packages dpkg-dev
    update_archive_lists deb-src
    rm -rf "$2"
    mkdir -p "$2"
    (cd "$2" && quietly archive_apt apt-get source --download-only --only-source "$1" &&
        quietly dpkg-source -x ./*.dsc source) || die "cannot fetch the source of $1"
}

# build_from_debian_source PACKAGE PREFIX CMAKE_OPTION...: unless PREFIX has it.
build_from_debian_source() {
    local package=$1 prefix=$2
    shift 2
    local work=$prefix/build/$package stamp=$prefix/$package.installed
    [[ ! -e $stamp ]] || return 0

    need_packages cmake ninja-build
    say "Building $package into $prefix"
    unpack_debian_source "$package" "$work"
    quietly cmake -S "$work/source" -B "$work/build" -G Ninja --install-prefix "$prefix" \
        -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release "$@"
    quietly cmake --build "$work/build" --target install
    rm -rf "$work"
    touch "$stamp"
}

# build_dependencies PREFIX CMAKE_OPTION...: libuv and CMocka, unless PREFIX has them.
build_dependencies() {
    build_from_debian_source libuv1 "$@" -DBUILD_TESTING=OFF
    build_from_debian_source cmocka "$@" -DWITH_EXAMPLES=OFF
}
