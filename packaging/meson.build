package_config = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': get_option('includedir'),
  'PREFIX_FROM_LIBDIR': prefix_from['libdir'],
}
configure_file(input: 'sde.pc.in', output: 'sde.pc', configuration: package_config,
               install_dir: get_option('libdir') / 'pkgconfig')
foreach name, variant : {
  'sde-fortran': [has_fortran, 'with create routines that take the handle'],
  'sde-fortran-papi': [has_fortran_papi, 'for code that was written for the one in PAPI'],
}
  if variant[0]
    names = {'NAME': name, 'LIBRARY': name.underscorify(), 'VARIANT': variant[1]}
    configure_file(input: 'sde-fortran.pc.in', output: name + '.pc',
                   configuration: package_config + names,
                   install_dir: get_option('libdir') / 'pkgconfig')
  endif
endforeach
foreach name : ['sdeConfig.cmake', 'sdeConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: package_config,
                 install_dir: get_option('libdir') / 'cmake' / 'sde')
endforeach

# An object file under an archive's name, like glibc's libmcheck.a: the linker always takes it in,
# and build systems pass it on as they do any library. LTO code would tie it to this compiler.
custom_target(
  'keep',
  input: 'keep.c',
  output: 'libsde_keep.a',
  command: [cc.cmd_array(), get_option('c_args'), '-fPIC', '-fno-lto',
            '-I', meson.project_source_root() / 'include', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  install: true,
  install_dir: get_option('libdir'),
)

install_man('../docs/man/libsde.7')
if has_sdetool
  install_man('../docs/man/sdetool.1')
  install_data('sdetool.bash', rename: 'sdetool',
               install_dir: get_option('datadir') / 'bash-completion' / 'completions')
endif
