# shellcheck shell=bash
# Building for glibc 2.28, as on RHEL 8, and running on it.

old_glibc_version=2.28

# Installs the libc, a compiler and libraries that suit it. Debian's compiler will not do, because
# its unwinder needs a newer libc.
install_old_glibc() {
    local root=$1

    [[ ! -e $root/conda/installed ]] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "The old-glibc stage needs micromamba on the PATH" >&2
        return 1
    fi
    echo "Installing glibc $old_glibc_version and a compiler from conda-forge" >&2
    rm -rf "$root/conda"
    CONDA_OVERRIDE_GLIBC=$old_glibc_version quietly micromamba create --yes --prefix "$root/conda" \
        --override-channels --channel conda-forge "sysroot_linux-64=$old_glibc_version" \
        gcc_impl_linux-64=12 gxx_impl_linux-64=12 check elfutils jansson zlib xz zstd
    touch "$root/conda/installed"
}

# Unpacks the source of Debian's PAPI into the current folder, from the archives that apt is set up
# to use.
unpack_papi_source() {
    local sources=(-o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null)

    # shellcheck disable=SC2016 # apt expands these
    apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
        'Created-By: Packages' 'Component: main' "Release: $(source /etc/os-release && echo "$VERSION_CODENAME")" |
        sort -u >sources.list
    private_apt "$PWD" "${sources[@]}" update
    private_apt "$PWD" "${sources[@]}" source papi
}

# Builds libpapi into ROOT/usr. Debian's binary needs a newer libc, and conda-forge's has no sde
# component. Debian's libpfm runs on the old libc as it is.
build_old_papi() (
    local root=$1

    [[ ! -e $root/usr/lib/pkgconfig/papi.pc ]] || return 0
    echo "Building libpapi for glibc $old_glibc_version" >&2
    rm -rf "${root:?}/usr" "$root/source"
    mkdir -p "$root"/usr/{include,lib/pkgconfig} "$root/source"
    cp -r /usr/include/{perfmon,xxhash.h} "$root/usr/include"
    cp -P /usr/lib/x86_64-linux-gnu/libpfm.so* "$root/usr/lib"
    cd "$root/source" || return
    unpack_papi_source
    cd papi-*/src || return
    quietly ./configure --prefix="$root/usr" --with-components=sde --with-perf-events \
        --with-static-lib=no --with-pfm-incdir="$root/usr/include" --with-pfm-libdir="$root/usr/lib" \
        CC="$root/conda/bin/x86_64-conda-linux-gnu-gcc"
    # With new tags, its own run path would hide the program's, which leads to the old libc.
    quietly make shared LDFLAGS="-Wl,--disable-new-dtags -L$root/usr/lib -lpfm -lrt -ldl -pthread"
    cp -P libpapi.so* "$root/usr/lib"
    cp papi.h papiStdEventDefs.h "$root/usr/include"
    cp papi.pc "$root/usr/lib/pkgconfig"
)

# Fills a folder with all that the build needs, and writes native.ini there. Programs name the old
# loader as their interpreter, so that they stay on the old libc when they run themselves again.
prepare_old_glibc() {
    local root=$PWD/$1
    local tools=$root/conda/bin/x86_64-conda-linux-gnu
    local libc=$root/conda/x86_64-conda-linux-gnu/sysroot/lib64
    local libraries=$libc:$root/usr/lib:$root/conda/lib

    if [[ $(uname -m) != x86_64 ]]; then
        echo "The old-glibc stage runs only on x86-64" >&2
        return 1
    fi
    need_packages dpkg-dev make binutils libpfm4-dev libxxhash-dev
    install_old_glibc "$root"
    build_old_papi "$root"
    [[ ! -e $root/native.ini ]] || return 0
    cat >"$root/native.ini" <<EOF
[constants]
compile = ['-isystem', '$root/usr/include']
# Without new tags, a program's run path also serves the libraries that it loads.
link = ['-L$root/usr/lib', '-Wl,--dynamic-linker=$libc/ld-linux-x86-64.so.2',
        '-Wl,--disable-new-dtags', '-Wl,-rpath,$libraries', '-Wl,-rpath-link,$libraries']

[binaries]
c = '$tools-gcc'
cpp = '$tools-g++'

[properties]
pkg_config_libdir = ['$root/usr/lib/pkgconfig', '$root/conda/lib/pkgconfig']

[built-in options]
c_args = compile
cpp_args = compile
c_link_args = link
cpp_link_args = link
EOF
}

# check_old_glibc ROOT BUILD
# Fails unless that loader's libc gives its version as the old one, and each program of the build
# takes its loader and all its libraries from the two folders.
check_old_glibc() {
    local root=$PWD/$1 directory=$PWD/$2 program loaded count=0
    local libc=$root/conda/x86_64-conda-linux-gnu/sysroot/lib64

    if [[ $("$libc/ld-linux-x86-64.so.2" "$libc/libc.so.6") != *"version $old_glibc_version."* ]]; then
        echo "$libc does not hold glibc $old_glibc_version" >&2
        return 1
    fi
    while read -r program; do
        loaded=$(LD_TRACE_LOADED_OBJECTS=1 "$program")
        if [[ $loaded != *"$libc/libc.so.6 "* || $loaded != *"$libc/ld-linux-x86-64.so.2 "* ]] ||
            grep -vF -e linux-vdso -e "$root/" -e "$directory/" <<<"$loaded" >&2; then
            echo "$program does not run on glibc $old_glibc_version alone" >&2
            return 1
        fi
        count=$((count + 1))
    done < <(find "$directory"/{tests,drivers,sdetool} -type f -executable ! -name '*.so*')
    echo "$count programs load glibc $old_glibc_version" >&2
    ((count > 0))
}

# Has sdetool, the agent and the lister each do their work once. The tests of the programs cannot
# run here, because they compile their subjects for the system's libc.
try_sdetool() {
    local sdetool=$1/sdetool/sdetool example=$1/drivers/sde-wordfreq

    expect_output WordFreq::words "$sdetool" list "$example"
    expect_output WordFreq::words "$sdetool" stat -- "$example" LICENSE
    expect_output find_bucket "$sdetool" profile -e WordFreq::collisions --every 10 -- "$example" LICENSE
}

# expect_output TEXT COMMAND...
expect_output() {
    local text=$1 output

    shift
    if ! output=$("$@" 2>&1) || [[ $output != *"$text"* ]]; then
        printf '%s\n' "$output" "This should succeed and print $text: $*" >&2
        return 1
    fi
}

# The stage itself. build comes from common.sh, and run_tests from scripts/test.
test_old_glibc() {
    prepare_old_glibc build-old-glibc-root
    build build-old-glibc -Dwerror=true -Dauto_features=disabled -Dtests=enabled -Dpapi=enabled \
        -Dpfm=enabled -Dsdetool=enabled --native-file build-old-glibc-root/native.ini
    check_old_glibc build-old-glibc-root build-old-glibc
    try_sdetool build-old-glibc
    run_tests build-old-glibc --suite library
}
