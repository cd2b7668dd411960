harness_dep = declare_dependency(
  link_with: static_library('harness', 'support/harness.c', 'support/exercise.c',
                            'support/stepper.c', 'support/stores.c', 'support/waiter.c',
                            include_directories: public_include, dependencies: check),
  include_directories: 'support',
  compile_args: meson.is_cross_build() ? '-DIS_EMULATED' : [],
  dependencies: [check, threads, dl, cc.find_library('rt', required: false)],
)

# A sanitizer has its own malloc, pthread_create, thread keys and fork handlers, so the tests that
# play a host with such things are left out there.
sanitizers = get_option('b_sanitize')
is_sanitized = sanitizers != 'none'

# These link no libpapi.
paths = [
  'library/readers', 'library/watches', 'library/histograms', 'library/assertions',
  'library/scopes', 'library/duplicates', 'library/removals', 'library/measurements',
  'library/discovery', 'stress/growth',
]
if not is_sanitized
  paths += ['hosts/fork_handlers', 'hosts/loader', 'hosts/counting_free', 'hosts/exit_lock']
  if host_machine.cpu_family() == 'x86_64'
    # Binding at load saves stepping through the loader.
    test('forks', executable('forks', 'stress/forks.c', dependencies: [sde_dep, harness_dep]),
         env: {'LD_BIND_NOW': '1'}, suite: 'library', timeout: 600)
  endif
  foreach name, before_load : {'no_keys': 0, 'no_keys_at_load': 1}
    test(name, executable(name, 'hosts/no_keys.c', c_args: '-DBEFORE_LOAD=@0@'.format(before_load),
                          dependencies: [sde_dep, harness_dep]),
         suite: 'library', timeout: 600)
  endforeach
endif
foreach path : paths
  name = path.split('/')[1]
  test(name, executable(name, path + '.c', dependencies: [sde_dep, harness_dep, math]),
       suite: 'library', timeout: 600)
endforeach

# These single-step, as support/stepper.h describes. Those that reach inside link the archive.
can_step = host_machine.cpu_family() == 'x86_64' and not sanitizers.contains('thread')
if can_step
  foreach name, library : {'structures': sde_static_dep, 'rivals': sde_dep}
    test(name, executable(name, 'protocols' / name + '.c', dependencies: [library, harness_dep]),
         env: {'LD_BIND_NOW': '1'}, suite: 'library', timeout: 600)
  endforeach
endif

test('inline', executable('inline', 'library/inline.c', c_args: sde_portable_args,
                          link_args: '-Wl,--wrap=papi_sde_inc_counter',
                          dependencies: [sde_static_dep, harness_dep]),
     suite: 'library', timeout: 600)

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
  'library/several_sets', 'library/comparators', 'library/diamonds', 'library/scopes_papi',
  'library/other_threads', 'library/regions', 'library/families',
  'stress/papi_races', 'stress/windows', 'stress/model', 'stress/torture', 'stress/limits',
]
  name = path.split('/')[1]
  test(name, executable(name, path + '.c', dependencies: [sde_dep, papi_sets_dep]),
       suite: 'library', timeout: 600)
endforeach

if not is_sanitized
  foreach name, wrapper : {
    'allocator': 'support/malloc_wrapper.c',
    'reused_addresses': 'support/malloc_wrapper.c',
    'thread_wrapper': [],
  }
    test(name, executable(name, 'hosts' / name + '.c', wrapper,
                          dependencies: [sde_dep, papi_sets_dep]),
         suite: 'library', timeout: 600)
  endforeach
endif

# It reaches the seam for failing allocations, which only the archive has.
test('faults', executable('faults', 'stress/faults.c', export_dynamic: true,
                          dependencies: [sde_static_dep, papi_sets_dep]),
     suite: 'library', timeout: 600)

# The shared library has its own copy of the unwinder, so only the archive's calls can be counted.
test('unwinds', executable('unwinds', 'library/unwinds.c', export_dynamic: true,
                           link_args: '-Wl,--wrap=_Unwind_Backtrace',
                           dependencies: [sde_static_dep, papi_sets_dep]),
     suite: 'library', timeout: 600)

if can_step
  test('deliveries', executable('deliveries', 'protocols/deliveries.c', export_dynamic: true,
                                dependencies: [sde_static_dep, papi_sets_dep]),
       env: {'LD_BIND_NOW': '1'}, suite: 'library', timeout: 600)
endif

if get_option('check_locks')
  test('lock_checks', executable('lock_checks', 'stress/lock_checks.c', c_args: '-DSDEI_CHECK_LOCKS',
                                 dependencies: [sde_static_dep, harness_dep]),
       suite: 'library')
endif

subdir('papi_model')
subdir('linking')

if not has_sdetool
  subdir_done()
endif

subdir('fuzz')

test('outside', executable('outside', 'stress/outside.c', dependencies: [sdetool_core_dep, harness_dep]),
     suite: 'programs', timeout: 600)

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
names = ['drivers', 'linking', 'interface', 'examples', 'list', 'stat', 'record', 'install', 'layers',
         'hosts', 'publish', 'guest', 'signals', 'endings', 'fork_races', 'attach', 'numbers', 'ranks',
         'regressions', 'python', 'regions', 'families', 'optional',
         'profile', 'break', 'symbols', 'pictures', 'tutorial']
names += ncurses.found() ? ['top'] : []
names += microhttpd.found() ? ['prometheus'] : []
names += otf2.found() ? ['otf2'] : []
foreach name : names
  test(name, find_program('python3'), args: files('programs/test_@0@.py'.format(name)),
       env: program_env, suite: 'programs', timeout: 600)
endforeach
