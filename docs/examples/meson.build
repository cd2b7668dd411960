# Built here so that the compiler and clang-tidy see them. The tests check them against the manual.
foreach name : ['reader', 'watch', 'histogram', 'check_test']
  executable('example_' + name, name + '.c', c_args: '-Wno-unused-parameter',
             dependencies: name == 'check_test' ? [sde_dep, check] : sde_dep)
endforeach
