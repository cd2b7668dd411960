fortran_module = 'papi_sde_fortran_wrappers'

# Apart from libsde, which must not depend on a Fortran run time.
libsde_fortran = static_library('sde_fortran', fortran_module + '.f90', pic: true, install: true)
sde_fortran_dep = declare_dependency(link_with: libsde_fortran, dependencies: sde_dep)

# Meson leaves the compiled module in the library's private folder.
custom_target(
  'fortran-module',
  input: libsde_fortran,
  output: fortran_module + '.mod',
  command: ['cp', '@INPUT@.p/' + fortran_module + '.mod', '@OUTPUT@'],
  install: true,
  install_dir: get_option('includedir'),
)

# A compiled module suits one compiler only; users of another build it from this.
install_headers(fortran_module + '.f90')
