# shellcheck shell=bash
# Cross-building for another processor, to run under QEMU.

# unpack_debian_13 DIRECTORY [APT OPTION]... -- PACKAGE...
# Like unpack_packages, but takes Debian 13's, from the mirror that the system uses.
unpack_debian_13() {
    local root=$1 mirror

    shift
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir -p "$root"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${mirror:?apt knows no Debian mirror: run apt-get update} trixie main" >"$root/sources.list"
    unpack_packages "$root" -o "Dir::Etc::SourceList=$root/sources.list" -o Dir::Etc::SourceParts=- "$@"
}

# prepare_cross aarch64|aarch64-signed|ppc64le DIRECTORY
# Unpacks Debian's libpapi and Check for that processor into the folder, and writes cross.ini there.
prepare_cross() {
    local cpu=${1%-signed} root=$PWD/$2 debian triplet family

    case $cpu in
    aarch64) debian=arm64 triplet=aarch64-linux-gnu family=aarch64 ;;
    ppc64le) debian=ppc64el triplet=powerpc64le-linux-gnu family=ppc64 ;;
    esac

    local libraries=$root/usr/lib/$triplet qemu=qemu-$cpu loader_root=/usr/$triplet
    local architecture=(-o "APT::Architecture=$debian" -o "APT::Architectures=$debian")
    local papi=(libpapi-dev '^libpapi[0-9.t]+$' libpfm4)
    local qemu_options='' compile_options='' link_options='' # items of Meson's lists

    need_packages "gcc-$triplet" "libc6-dev-$debian-cross" qemu-user
    [[ ! -e $root/cross.ini ]] || return 0
    # Under QEMU 7.2 a 16-byte compare-and-swap (lqarx and stqcx.) never succeeds, even in a program
    # that does nothing else, so libsde's pools would spin for ever. QEMU 10 gets it right.
    if [[ $cpu == ppc64le && $("$qemu" --version) =~ version\ [0-9]\. ]]; then
        echo "Downloading Debian 13's QEMU, which is linked statically, into $2" >&2
        unpack_debian_13 "$root/qemu" -- qemu-user
        find "$root/qemu/usr/bin" ! -type d ! -name "$qemu" -delete
        qemu=$root/qemu/usr/bin/$qemu
    fi
    echo "Downloading libpapi and Check for $debian into $2" >&2
    unpack_packages "$root" "${architecture[@]}" -- check libsubunit-dev libsubunit0
    # Debian 13's libpapi signs its return addresses. It needs a newer libc than the one we link.
    if [[ $1 == *-signed ]]; then
        unpack_debian_13 "$root" "${architecture[@]}" -- "${papi[@]}" libc6 libgcc-s1
        loader_root=$root/usr
        qemu_options="'-cpu', 'max,pauth-impdef=on'," # a signature that is quick to emulate
        compile_options="'-mbranch-protection=standard'"
        link_options="'-Wl,--allow-shlib-undefined',"
    else
        unpack_packages "$root" "${architecture[@]}" -- "${papi[@]}"
    fi
    rm "$root"/usr/include/sde_lib.h* "$libraries"/libsde.*
    cat >"$root/cross.ini" <<EOF
[binaries]
c = '$triplet-gcc'
ar = '$triplet-ar'
strip = '$triplet-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['$qemu', $qemu_options '-L', '$loader_root', '-E', 'LD_LIBRARY_PATH=$libraries']

[properties]
sys_root = '$root'
pkg_config_libdir = '$libraries/pkgconfig'

[built-in options]
c_args = [$compile_options]
c_link_args = [$link_options '-L$libraries', '-Wl,-rpath-link,$libraries']

[host_machine]
system = 'linux'
cpu_family = '$family'
cpu = '$cpu'
endian = 'little'
EOF
}
