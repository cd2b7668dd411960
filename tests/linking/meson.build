if add_languages('cpp', required: false, native: false)
  test('classes', executable('classes', 'classes.cpp', 'classes_elsewhere.cpp',
                             dependencies: [sde_dep, papi_sets_dep]), suite: 'library')
endif
if has_fortran
  test('fortran', executable('fortran', 'fortran.c', 'fortran_producer.f90',
                             pie: true, dependencies: [sde_fortran_dep, papi_sets_dep]),
       suite: 'library')
endif
