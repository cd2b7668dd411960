harness_dep = declare_dependency(
  link_with: static_library('harness', 'support/harness.c',
                            include_directories: public_include, dependencies: check),
  include_directories: 'support',
  compile_args: meson.is_cross_build() ? '-DIS_EMULATED' : [],
  dependencies: [check, threads, dl],
)

# These link no libpapi.
foreach name : ['readers', 'watches', 'histograms', 'assertions']
  test(name, executable(name, 'library' / name + '.c', dependencies: [sde_dep, harness_dep, math]),
       suite: 'library', timeout: 600)
endforeach

if not papi.found()
  subdir_done()
endif

papi_sets_dep = declare_dependency(
  link_with: static_library('papi_sets', 'support/papi_sets.c',
                            include_directories: public_include, dependencies: [check, papi]),
  dependencies: [harness_dep, papi],
)
foreach path : [
  'library/counters', 'library/overflow', 'library/groups', 'library/recorders', 'library/sets',
  'library/polled', 'library/lifetimes', 'library/producers', 'library/typed_papi',
  'stress/windows', 'stress/model', 'stress/torture', 'stress/limits',
]
  name = path.split('/')[1]
  test(name, executable(name, path + '.c', dependencies: [sde_dep, papi_sets_dep]),
       suite: 'library', timeout: 600)
endforeach

# It reaches the seam for failing allocations, which only the archive has.
test('faults', executable('faults', 'stress/faults.c', export_dynamic: true,
                          dependencies: [sde_static_dep, papi_sets_dep]),
     suite: 'library', timeout: 600)

subdir('linking')

if not has_sdetool
  subdir_done()
endif

subdir('fuzz')

sanitizers = get_option('b_sanitize')
program_env = {
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_CFLAGS': (sanitizers == 'none' ? '' : '-fsanitize=' + sanitizers) +
                 (get_option('b_coverage') ? ' --coverage' : ''),
  'TEST_BUILD': meson.project_build_root(),
  'TEST_LIBSDE': libsde.full_path(),
  'TEST_LIBSDE_STATIC': libsde_static.full_path(),
  'TEST_WORDFREQ': wordfreq.full_path(),
  'TEST_SDETOOL': sdetool.full_path(),
  'TEST_AGENT': agent.full_path(),
  'TEST_OVERFLOW_DRIVER': drivers['overflow'].full_path(),
  'TEST_ACCUM_DRIVER': drivers['accum'].full_path(),
}
foreach name : ['drivers', 'linking', 'interface', 'examples', 'list', 'stat', 'record',
                'install', 'layers']
  test(name, find_program('python3'), args: files('programs/test_@0@.py'.format(name)),
       env: program_env, suite: 'programs', timeout: 600)
endforeach
