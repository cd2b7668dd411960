package_config = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': get_option('includedir'),
  'PREFIX_FROM_LIBDIR': prefix_from['libdir'],
}
configure_file(input: 'sde.pc.in', output: 'sde.pc', configuration: package_config,
               install_dir: get_option('libdir') / 'pkgconfig')
foreach name : ['sdeConfig.cmake', 'sdeConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: package_config,
                 install_dir: get_option('libdir') / 'cmake' / 'sde')
endforeach

install_man('../docs/man/libsde.7')
if has_sdetool
  install_man('../docs/man/sdetool.1')
  install_data('sdetool.bash', rename: 'sdetool',
               install_dir: get_option('datadir') / 'bash-completion' / 'completions')
endif
