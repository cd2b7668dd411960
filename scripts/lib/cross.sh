# shellcheck shell=bash
# Cross-building for another processor, to run under QEMU.

# Unpacks the QEMU of Debian 13, which is linked statically, from the mirror that the system uses.
unpack_newer_qemu() {
    local root=$1 mirror

    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir -p "$root"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${mirror:?apt knows no Debian mirror: run apt-get update} trixie main" >"$root/sources.list"
    echo "Downloading Debian 13's QEMU into ${root#"$PWD"/}" >&2
    unpack_packages "$root" -o "Dir::Etc::SourceList=$root/sources.list" -o Dir::Etc::SourceParts=- \
        -- qemu-user
    find "$root/usr/bin" ! -type d ! -name qemu-ppc64le -delete
}

# prepare_cross aarch64|ppc64le DIRECTORY
# Unpacks Debian's libpapi and Check for that processor into the folder, and writes cross.ini there.
prepare_cross() {
    local cpu=$1 root=$PWD/$2 qemu=qemu-$1 debian triplet family

    case $cpu in
    aarch64) debian=arm64 triplet=aarch64-linux-gnu family=aarch64 ;;
    ppc64le) debian=ppc64el triplet=powerpc64le-linux-gnu family=ppc64 ;;
    esac

    local libraries=$root/usr/lib/$triplet

    need_packages "gcc-$triplet" "libc6-dev-$debian-cross" qemu-user
    [[ ! -e $root/cross.ini ]] || return 0
    # Under QEMU 7.2 a 16-byte compare-and-swap (lqarx and stqcx.) never succeeds, even in a program
    # that does nothing else, so libsde's pools would spin for ever. QEMU 10 gets it right.
    if [[ $cpu == ppc64le && $("$qemu" --version) =~ version\ [0-9]\. ]]; then
        unpack_newer_qemu "$root/qemu"
        qemu=$root/qemu/usr/bin/$qemu
    fi
    echo "Downloading libpapi and Check for $debian into $2" >&2
    unpack_packages "$root" -o "APT::Architecture=$debian" -o "APT::Architectures=$debian" \
        -- check libsubunit-dev libsubunit0 libpapi-dev '^libpapi[0-9.]+$' libpfm4
    rm "$root"/usr/include/sde_lib.h* "$libraries"/libsde.*
    cat >"$root/cross.ini" <<EOF
[binaries]
c = '$triplet-gcc'
ar = '$triplet-ar'
strip = '$triplet-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['$qemu', '-L', '/usr/$triplet', '-E', 'LD_LIBRARY_PATH=$libraries']

[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig'

[built-in options]
c_link_args = ['-L$libraries', '-Wl,-rpath-link,$libraries']

[host_machine]
system = 'linux'
cpu_family = '$family'
cpu = '$cpu'
endian = 'little'
EOF
}
