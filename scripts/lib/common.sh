# shellcheck shell=bash disable=SC2034 # the scripts use the lists of packages
# What the scripts share. They source it, and then work from the top of the checkout.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

build_packages=(gcc libc6-dev meson ninja-build pkg-config libxxhash-dev libpapi-dev libpfm4-dev
    libjansson-dev libdw-dev libncurses-dev libmicrohttpd-dev libopen-trace-format2-dev)
test_packages=(check python3 g++ gfortran binutils libsde1 papi-tools openmpi-bin pajeng cmake make
    git golang-go valgrind gdb tmux mpich libgtest-dev python3-pytest otf2-tools clang libomp-dev
    chromium fonts-dejavu-core)
peer_packages=(libsde1 libpcp-mmv1-dev libpcp3-dev prometheus-cpp-dev libabsl-dev)
clang_packages=(clang libclang-rt-dev)

# Installs those of the named Debian packages that are missing.
need_packages() {
    local package missing=() as_root=()

    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian: make sure that you have the equivalents of: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing${as_root[*]:+ through sudo}: ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output

    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# private_apt DIRECTORY ARGUMENT...
# Runs apt-get in the folder, whose path is absolute, with package lists and a cache of its own
# there. It needs no root, and leaves the system's lists alone.
private_apt() (
    local root=$1

    shift
    mkdir -p "$root/lists/partial" "$root/cache/archives/partial"
    cd "$root" || return
    quietly apt-get -qq -o "Dir::State::Lists=$root/lists" -o "Dir::Cache=$root/cache" \
        -o Dir::State::Status=/dev/null -o APT::Sandbox::User="$(id -un)" "$@"
)

# unpack_packages DIRECTORY [APT OPTION]... -- PACKAGE...
# Unpacks Debian's packages into the folder, and installs nothing.
unpack_packages() {
    local root=$1 package options=()

    shift
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    shift
    private_apt "$root" "${options[@]}" update
    private_apt "$root" "${options[@]}" download "$@"
    for package in "$root"/*.deb; do
        dpkg-deb --extract "$package" "$root"
        rm "$package"
    done
}

# build DIRECTORY [MESON OPTION]...
build() {
    local directory=$1 again=()

    shift
    [[ ! -e $directory/build.ninja ]] || again=(--reconfigure)
    echo "Building in $directory" >&2
    quietly meson setup "${again[@]}" "$directory" "$@"
    quietly ninja -C "$directory"
}
