check = dependency('check')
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

foreach name : ['counters', 'overflow']
  test(name, executable(name, 'library' / name + '.c', dependencies: [sde_dep, papi_sets_dep]),
       suite: 'library', timeout: 300)
endforeach

program_env = {
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_OVERFLOW_DRIVER': drivers['overflow'].full_path(),
  'TEST_ACCUM_DRIVER': drivers['accum'].full_path(),
}
foreach name : ['drivers']
  test(name, python, args: files('programs/test_@0@.py'.format(name)), env: program_env,
       suite: 'programs', timeout: 600)
endforeach
