pfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib.h', required: get_option('pfm'))
config = configuration_data()
config.set_quoted('VERSION', meson.project_version())
config.set_quoted('INSTALLED_LIBRARIES', libdir_from_bindir)
config.set_quoted('INSTALLED_PARTS', libdir_from_bindir / 'sdetool')
config.set10('HAVE_PAPI', papi.found())
config.set10('HAVE_PFM', pfm.found())
configure_file(output: 'config.h', configuration: config)

sdetool_include = include_directories('.')
part_options = {
  'c_args': strict_c_args,
  'gnu_symbol_visibility': 'hidden',
  'dependencies': [sde_dep, threads, dl],
  'install': true,
  'install_dir': get_option('libdir') / 'sdetool',
  'install_rpath': '$ORIGIN/..',
}
agent = shared_module(
  'sde-agent',
  'agent/agent.c',
  'agent/exits.c',
  'agent/marks.c',
  'agent/privileges.c',
  'agent/setup.c',
  'agent/signals.c',
  'agent/stacks.c',
  'agent/worker.c',
  include_directories: sde_internal_include,
  link_args: '-Wl,-z,now', # lazy binding would run the loader in signal handlers
  kwargs: part_options,
)
shared_module('sde-lister', 'agent/lister.c', kwargs: part_options)
executable('sde-list-host', 'agent/host.c', kwargs: part_options)

# Apart from main.c, so that fuzzers and benchmarks can use it too.
sdetool_deps = [jansson, libdw, libelf, papi, pfm, math, sde_static_dep]
sdetool_core = static_library(
  'sdetool',
  'util/fail.c',
  'util/list.c',
  'util/memory.c',
  'util/output.c',
  'util/process.c',
  'util/progress.c',
  'util/text.c',

  'model/records.c',
  'model/replay.c',
  'model/run.c',
  'model/stream.c',
  'model/total.c',
  'model/writer.c',

  'observe/arena_file.c',
  'observe/extras.c',
  'observe/observer.c',
  'observe/published.c',
  'observe/sampler.c',
  'observe/tracks.c',
  'observe/variables.c',

  'input/by_rank.c',
  'input/gate.c',
  'input/lines.c',
  'input/options.c',

  'launch/binary.c',
  'launch/child.c',
  'launch/explain.c',
  'launch/folder.c',
  'launch/hardware.c',
  'launch/instruct.c',
  'launch/parts.c',
  'launch/rank.c',
  'launch/relay.c',
  'launch/scratch.c',
  'launch/session.c',
  'launch/with_papi.c',
  'launch/witness.c',

  'show/json.c',
  'show/listing.c',
  'show/profile.c',
  'show/sparkline.c',
  'show/symbols.c',
  'show/table.c',
  'show/totals.c',
  'show/value.c',
  'show/verdict.c',

  'export/csv.c',
  'export/paje.c',
  'export/paraver.c',
  'export/perfetto.c',

  'commands/export.c',
  'commands/list.c',
  'commands/profile.c',
  'commands/record.c',
  'commands/report.c',
  'commands/stat.c',
  c_args: strict_c_args,
  dependencies: sdetool_deps,
)
sdetool_core_dep = declare_dependency(
  link_with: sdetool_core,
  include_directories: sdetool_include,
  dependencies: sdetool_deps,
  link_args: '-l:libstdc++.so.6', # for its demangler alone
)

# It has libsde built in, and exports it so that libpapi can find it for --validate.
sdetool = executable(
  'sdetool',
  'main.c',
  c_args: strict_c_args,
  dependencies: sdetool_core_dep,
  export_dynamic: true,
  install: true,
)
