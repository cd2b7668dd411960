project(
  'libsde',
  'c',
  version: '1.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 0.61',
  default_options: ['buildtype=release', 'c_std=c11', 'cpp_std=c++17', 'warning_level=2',
                    # Left to itself, Meson may choose lib64, where Debian's tools do not look.
                    'libdir=lib'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
strict_c_args = ['-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes']

threads = dependency('threads')
dl = cc.find_library('dl', required: false)

# The installed parts find each other by relative paths, so that the tree can be moved.
prefix_from = {}
foreach name : ['bindir', 'libdir']
  path = ''
  foreach folder : get_option(name).split('/')
    path += '../'
  endforeach
  prefix_from += {name: path}
endforeach
libdir_from_bindir = prefix_from['bindir'] / get_option('libdir')

subdir('include')
subdir('libsde')

# As a subproject, only the library is built, unless the parent asks for more.
wanted = {}
foreach name : ['fortran', 'sdetool', 'papi', 'tests', 'benchmarks']
  wanted += {name: get_option(name).disable_auto_if(meson.is_subproject())}
endforeach

papi = dependency('papi', required: wanted['papi'], include_type: 'system')

has_fortran = add_languages('fortran', required: wanted['fortran'], native: false)
has_fortran_papi = has_fortran and papi.found() and cc.has_header('f90papi.h', dependencies: papi)
if has_fortran
  subdir('fortran')
endif

math = cc.find_library('m')
jansson = dependency('jansson', required: wanted['sdetool'])
libdw = dependency('libdw', required: wanted['sdetool'])
libelf = dependency('libelf', required: wanted['sdetool'])
has_sdetool = jansson.found() and libdw.found() and libelf.found()
check = dependency('check', required: wanted['tests'])

if has_sdetool or papi.found()
  subdir('drivers')
endif
if has_sdetool
  subdir('sdetool')
endif
if check.found()
  subdir('tests')
  subdir('docs/examples')
endif
if wanted['benchmarks'].require(papi.found(), error_message: 'the benchmarks need libpapi').allowed()
  subdir('benchmarks')
endif
subdir('python')
subdir('packaging')

summary(
  {
    'Fortran module': has_fortran ? 'yes' : 'no (needs a Fortran compiler)',
    'Fortran module, PAPI variant': has_fortran_papi ? 'yes' : 'no (needs Fortran and f90papi.h)',
    'sdetool': has_sdetool ? 'yes' : 'no (needs libjansson-dev and libdw-dev)',
    'PAPI drivers, presets and --validate': papi.found() ? 'yes' : 'no (needs libpapi-dev)',
    'Hardware events in sdetool': has_sdetool and pfm.found() ? 'yes' : 'no (needs libpfm4-dev)',
    'sdetool top': has_sdetool and ncurses.found() ? 'yes' : 'no (needs libncurses-dev)',
    'sdetool serve': has_sdetool and microhttpd.found() ? 'yes' : 'no (needs libmicrohttpd-dev)',
    'OTF2 export': has_sdetool and otf2.found() ? 'yes' : 'no (needs libopen-trace-format2-dev)',
    'Tests': check.found() ? 'yes' : 'no (needs check)',
  },
  section: 'Optional parts' + (meson.is_subproject() ? ' (in a subproject, off until enabled)' : ''),
)
