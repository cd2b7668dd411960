project(
  'libsde',
  'c',
  version: '1.0.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 0.61',
  default_options: ['buildtype=release', 'c_std=c11', 'cpp_std=c++17', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
strict_c_args = ['-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes']

threads = dependency('threads')
dl = cc.find_library('dl', required: false)

subdir('include')
subdir('libsde')

has_fortran = add_languages('fortran', required: get_option('fortran'), native: false)
if has_fortran
  subdir('fortran')
endif

papi = dependency('papi')
subdir('drivers')
subdir('tests')
subdir('docs/examples')
