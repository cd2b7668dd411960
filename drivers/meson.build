# The example library is installed out of the way, for the programs below.
wordfreq = shared_library(
  'wordfreq',
  'wordfreq/events.c',
  'wordfreq/wordfreq.c',
  c_args: strict_c_args + ['-g', '-fno-optimize-sibling-calls'], # for sdetool profile
  dependencies: [sde_dep, threads],
  install: true,
  install_dir: get_option('libdir') / 'sde-example',
  install_rpath: '$ORIGIN/..',
)
example_options = {
  'link_with': wordfreq,
  'include_directories': [public_include, include_directories('wordfreq')],
  'c_args': strict_c_args,
  'install': true,
  'install_rpath': '$ORIGIN/' + libdir_from_bindir / 'sde-example',
}
executable('sde-wordfreq', 'wordfreq/main.c', 'wordfreq/input.c', kwargs: example_options)

drivers = {}
foreach name : papi.found() ? ['overflow', 'accum'] : []
  drivers += {name: executable('sde-@0@-driver'.format(name), 'papi/@0@_driver.c'.format(name),
                               'papi/session.c', 'wordfreq/input.c',
                               dependencies: papi, kwargs: example_options)}
endforeach
