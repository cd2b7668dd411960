# The example library is installed out of the way, for the programs below.
wordfreq = shared_library(
  'wordfreq',
  'wordfreq/events.c',
  'wordfreq/wordfreq.c',
  c_args: strict_c_args + ['-g', '-fno-optimize-sibling-calls'], # for sdetool profile
  include_directories: public_include, # for sde_optional.h: it links no libsde
  dependencies: threads,
  install: true,
  install_dir: get_option('libdir') / 'sde-example',
)
example_options = {
  'link_with': wordfreq,
  'include_directories': [public_include, include_directories('wordfreq')],
  'c_args': strict_c_args,
  'install': true,
}
installed_libraries = '$ORIGIN/' + libdir_from_bindir
executable('sde-wordfreq', 'wordfreq/main.c', 'wordfreq/input.c',
           install_rpath: installed_libraries / 'sde-example', kwargs: example_options)

# A PAPI tool brings libsde itself. It calls nothing in it, so keep.c stops the linker dropping it.
driver_rpath = ':'.join([installed_libraries / 'sde-example', installed_libraries])
drivers = {}
foreach name : papi.found() ? ['overflow', 'accum'] : []
  drivers += {name: executable('sde-@0@-driver'.format(name), 'papi/@0@_driver.c'.format(name),
                               'papi/session.c', 'wordfreq/input.c', '../packaging/keep.c',
                               dependencies: [papi, sde_dep], install_rpath: driver_rpath,
                               kwargs: example_options)}
endforeach
