fortran_module = 'papi_sde_fortran_wrappers'
fortran_source = files(fortran_module + '.f90')
fortran_typed_source = files('papi_sde_fortran_typed.f90')

# Meson leaves the compiled module in the library's private folder.
copy_fortran_module = ['cp', '@INPUT@.p/' + fortran_module + '.mod', '@OUTPUT@']

# Apart from libsde, which must not depend on a Fortran run time.
libsde_fortran = static_library('sde_fortran', fortran_source, fortran_typed_source, pic: true,
                                install: true)
sde_fortran_dep = declare_dependency(link_with: libsde_fortran, dependencies: sde_dep)

custom_target(
  'fortran-module',
  input: libsde_fortran,
  output: fortran_module + '.mod',
  command: copy_fortran_module,
  install: true,
  install_dir: get_option('includedir'),
)

# For sde-fortran.pc: pkg-config drops -I/usr/include, where gfortran does not look for modules.
install_symlink(fortran_module + '.mod', pointing_to: '..' / fortran_module + '.mod',
                install_dir: get_option('includedir') / 'sde-fortran')

# A compiled module suits one compiler only; users of another build it from these.
install_headers(fortran_source, fortran_typed_source)

if has_fortran_papi
  subdir('papi')
endif
