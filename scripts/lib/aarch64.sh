# shellcheck shell=bash
# Cross-building for aarch64, to run under QEMU.

# Unpacks Debian's arm64 libpapi and Check into a folder, and writes cross.ini there. The system's
# own package lists and architectures are left alone.
prepare_aarch64() {
    local root=$PWD/$1
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o "Dir::State::Lists=$root/lists" -o "Dir::Cache=$root/cache"
        -o Dir::State::Status=/dev/null -o APT::Sandbox::User="$(id -un)")
    local libraries=$root/usr/lib/aarch64-linux-gnu package

    need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    [[ ! -e $root/cross.ini ]] || return 0
    mkdir -p "$root/lists/partial" "$root/cache/archives/partial"
    echo "Downloading libpapi and Check for arm64 into $1" >&2
    quietly "${apt[@]}" update
    (cd "$root" && quietly "${apt[@]}" download check libsubunit-dev libsubunit0 libpapi-dev \
        '^libpapi[0-9.]+$' libpfm4)
    for package in "$root"/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    rm "$root"/usr/include/sde_lib.h* "$libraries"/libsde.*
    cat >"$root/cross.ini" <<EOF
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu', '-E', 'LD_LIBRARY_PATH=$libraries']

[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig'

[built-in options]
c_link_args = ['-L$libraries', '-Wl,-rpath-link,$libraries']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
EOF
}
