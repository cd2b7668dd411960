python = find_program('python3')

harness_dep = declare_dependency(
  link_with: static_library('harness', 'support/harness.c',
                            include_directories: public_include, dependencies: check),
  include_directories: 'support',
  dependencies: [check, threads, dl],
)
papi_sets_dep = declare_dependency(
  link_with: static_library('papi_sets', 'support/papi_sets.c',
                            include_directories: public_include, dependencies: [check, papi]),
  dependencies: [harness_dep, papi],
)

foreach name : ['counters', 'overflow', 'groups', 'recorders', 'sets', 'polled', 'lifetimes', 'producers',
                'typed_papi']
  test(name, executable(name, 'library' / name + '.c', dependencies: [sde_dep, papi_sets_dep]),
       suite: 'library', timeout: 300)
endforeach

# These link no libpapi.
foreach name : ['readers', 'watches', 'histograms', 'assertions']
  test(name, executable(name, 'library' / name + '.c', dependencies: [sde_dep, harness_dep, math]),
       suite: 'library', timeout: 300)
endforeach

subdir('linking')

sanitizers = get_option('b_sanitize')
program_env = {
  'TEST_CFLAGS': (sanitizers == 'none' ? '' : '-fsanitize=' + sanitizers) +
                 (get_option('b_coverage') ? ' --coverage' : ''),
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_LIBSDE': libsde.full_path(),
  'TEST_LIBSDE_STATIC': libsde_static.full_path(),
  'TEST_WORDFREQ': wordfreq.full_path(),
  'TEST_SDETOOL': sdetool.full_path(),
  'TEST_OVERFLOW_DRIVER': drivers['overflow'].full_path(),
  'TEST_ACCUM_DRIVER': drivers['accum'].full_path(),
}
foreach name : ['drivers', 'linking', 'examples', 'list', 'stat', 'record']
  test(name, python, args: files('programs/test_@0@.py'.format(name)), env: program_env,
       suite: 'programs', timeout: 600)
endforeach
