# Built here so that the compiler and clang-tidy see them. The tests check them against the manual.
examples = {'first': [], 'reader': [], 'region': [], 'watch': [], 'histogram': [], 'check_test': check,
            'modes': [], 'overlap': [], 'disabled': [], 'papi_overflow': papi, 'misspelt': papi,
            'owed': [papi, threads]}
foreach name, needed : papi.found() ? examples : {}
  executable('example_' + name, name + '.c', c_args: '-Wno-unused-parameter',
             dependencies: [sde_dep, needed])
endforeach
foreach name, needed : papi.found() ? {'count': [], 'measure': papi} : {}
  executable('tutorial_' + name, 'tutorial' / name + '.c', 'tutorial/wordfreq.c',
             c_args: '-Wno-unused-parameter', dependencies: [sde_dep, needed])
endforeach
