wordfreq = shared_library(
  'wordfreq',
  'wordfreq/events.c',
  'wordfreq/wordfreq.c',
  c_args: strict_c_args + ['-g', '-fno-optimize-sibling-calls'], # for sdetool profile
  dependencies: [sde_dep, threads],
)
wordfreq_dep = declare_dependency(
  link_with: wordfreq,
  sources: files('wordfreq/input.c'),
  include_directories: 'wordfreq',
  dependencies: sde_dep,
)

wordfreq_program = executable('sde-wordfreq', 'wordfreq/main.c', c_args: strict_c_args,
                              dependencies: wordfreq_dep)

drivers = {}
foreach name : papi.found() ? ['overflow', 'accum'] : []
  drivers += {name: executable(
    'sde-@0@-driver'.format(name),
    'papi/@0@_driver.c'.format(name),
    'papi/session.c',
    c_args: strict_c_args,
    dependencies: [wordfreq_dep, papi],
  )}
endforeach

if has_sdetool
  subdir('sdetool')
endif
