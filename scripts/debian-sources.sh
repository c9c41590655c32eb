# shellcheck shell=bash
# Cross-builds libraries from Debian's source packages. Source it after lib.sh.

# Outside the tree, so that every checkout shares it. The toolchain files look in the same place.
CACHE=${QUERN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/quern}

# source_apt ARGUMENT...: apt-get, with the system's archives as sources, and lists of its own.
source_apt() {
    local state=$CACHE/apt
    apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- \
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" "$@"
}

update_source_lists() {
    mkdir -p "$CACHE/apt/lists/partial" "$CACHE/apt/cache"
    # shellcheck disable=SC2016 # These are apt's variables.
    local format='deb-src $(REPO_URI) $(RELEASE) main' origin archives=''
    for _ in known updated; do
        for origin in Debian Ubuntu; do
            archives+=$(apt-get indextargets --format "$format" "Origin: $origin")
        done
        [[ -z $archives ]] || break
        apt-get update -qq >&2 || true
    done
    [[ -n $archives ]] || die "apt knows no Debian or Ubuntu archive; as root, run: apt-get update"
    sort -u <<<"$archives" >"$CACHE/apt/sources.list"
    quietly source_apt update || die "cannot read the lists of source packages"
}

# build_from_debian_source PACKAGE TOOLCHAIN_FILE PREFIX [CMAKE_OPTION...]: unless PREFIX has it.
build_from_debian_source() {
    local package=$1 toolchain=$2 prefix=$3
    shift 3
    local work=$prefix/build/$package stamp=$prefix/$package.installed
    [[ ! -e $stamp ]] || return 0

    need_packages dpkg-dev cmake ninja-build
    say "Building $package into $prefix"
    [[ -n ${source_lists_are_fresh:-} ]] || update_source_lists
    source_lists_are_fresh=1
    rm -rf "$work"
    mkdir -p "$work"
    (cd "$work" && quietly source_apt source --download-only "$package" &&
        quietly dpkg-source -x ./*.dsc source) || die "cannot fetch the source of $package"
    quietly cmake -S "$work/source" -B "$work/build" -G Ninja --toolchain "$(realpath "$toolchain")" \
        --install-prefix "$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release "$@"
    quietly cmake --build "$work/build" --target install
    rm -rf "$work"
    touch "$stamp"
}
