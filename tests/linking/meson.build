# Lets a test count allocations. A sanitizer has a malloc of its own.
malloc_wrapper_dep = is_sanitized ? declare_dependency() : declare_dependency(
  link_with: static_library('malloc_wrapper', '../support/malloc_wrapper.c',
                            include_directories: public_include, dependencies: check),
  compile_args: '-DWRAPS_MALLOC',
)

if add_languages('cpp', required: false, native: false)
  test('classes', executable('classes', 'classes.cpp', 'classes_elsewhere.cpp',
                             dependencies: [sde_dep, papi_sets_dep]), suite: 'library')
  test('typed_classes', executable('typed_classes', 'typed_classes.cpp',
                                   cpp_args: ['-Wconversion', '-Wshadow'],
                                   override_options: ['optimization=0'], # it compiles sooner
                                   dependencies: [sde_dep, papi_sets_dep, malloc_wrapper_dep]),
       suite: 'library')
  gtest = dependency('gtest', main: true, required: false, include_type: 'system')
  if gtest.found() and has_sdetool and not is_sanitized
    test('gtest', executable('gtest', 'gtest.cpp', dependencies: [sde_dep, gtest]), suite: 'programs')
  endif
endif

# Each producer is a library of its own, as a target can use only one variant of the module.
if has_fortran
  producer = static_library('producer', 'fortran_producer.f90', dependencies: sde_fortran_dep)
  test('fortran', executable('fortran', 'fortran.c', pie: true, link_with: producer,
                             dependencies: [sde_dep, papi_sets_dep]), suite: 'library')
  openmp = dependency('openmp', language: 'fortran', required: false)
  if openmp.found()
    typed_producer = static_library('typed_producer', 'fortran_typed_producer.f90',
                                    dependencies: [sde_fortran_dep, openmp])
    test('fortran_typed', executable('fortran_typed', 'fortran_typed.c', pie: true,
                                     link_with: typed_producer,
                                     dependencies: [sde_dep, papi_sets_dep, malloc_wrapper_dep]),
         suite: 'library')
  endif
endif
if has_fortran_papi
  papi_producer = static_library('papi_producer', 'fortran_papi_producer.f90',
                                 'fortran_papi_hook.f90', dependencies: sde_fortran_papi_dep)
  test('fortran_papi', executable('fortran_papi', 'fortran_papi.c', pie: true,
                                  link_with: [producer, papi_producer],
                                  dependencies: [sde_dep, papi_sets_dep]), suite: 'library')
endif
