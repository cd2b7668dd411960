# The variant with the interface of PAPI's own module.
fortran_papi_folder = get_option('includedir') / 'sde-fortran-papi'

# One file, for users of another compiler. It opens with the first variant, renamed: link names come
# from the module that defines a thing, so the two variants then share none.
fortran_papi_source = configure_file(
  input: [fortran_source, 'hooks.f90', 'bindings.f90', 'routines.f90', 'exports.F90'],
  output: fortran_module + '.F90',
  command: ['sed', '1,/^module /s/' + fortran_module + '/sde_papi_base/', '@INPUT@'],
  capture: true,
  install_dir: fortran_papi_folder,
)

libsde_fortran_papi = static_library('sde_fortran_papi', fortran_papi_source, pic: true,
                                     dependencies: papi.partial_dependency(compile_args: true),
                                     install: true)
sde_fortran_papi_dep = declare_dependency(link_with: libsde_fortran_papi, dependencies: sde_dep)

custom_target(
  'fortran-papi-module',
  input: libsde_fortran_papi,
  output: fortran_module + '.mod',
  command: copy_fortran_module,
  install: true,
  install_dir: fortran_papi_folder,
)
