pfm = cc.find_library('pfm', has_headers: 'perfmon/pfmlib.h', required: get_option('pfm'))
ncurses = dependency('ncursesw', required: get_option('ncurses'), include_type: 'system')
microhttpd = dependency('libmicrohttpd', version: '>= 0.9.71', required: get_option('microhttpd'))
otf2 = dependency('otf2', version: '>= 3.0', required: get_option('otf2'), include_type: 'system')
config = configuration_data()
config.set_quoted('VERSION', meson.project_version())
config.set_quoted('INSTALLED_LIBRARIES', libdir_from_bindir)
config.set_quoted('INSTALLED_PARTS', libdir_from_bindir / 'sdetool')
config.set10('HAVE_PAPI', papi.found())
config.set10('HAVE_PFM', pfm.found())
config.set10('HAVE_NCURSES', ncurses.found())
config.set10('HAVE_MICROHTTPD', microhttpd.found())
config.set10('HAVE_OTF2', otf2.found())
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
  'agent/breakpoint.c',
  'agent/exits.c',
  'agent/marks.c',
  'agent/modules.c',
  'agent/privileges.c',
  'agent/sampling.c',
  'agent/setup.c',
  'agent/signals.c',
  'agent/stacks.c',
  'agent/unwind.c',
  'agent/worker.c',
  include_directories: sde_internal_include,
  # now: lazy binding would run the loader in signal handlers.
  # static-libgcc: the program's unwinder takes a lock once any code has been registered with it.
  link_args: ['-Wl,-z,now', '-static-libgcc'],
  kwargs: part_options,
)
shared_module('sde-lister', 'agent/lister.c', kwargs: part_options)
executable('sde-list-host', 'agent/host.c', kwargs: part_options)

# Each becomes a list of its bytes, for picture/assets.c to include.
assets = []
foreach name : ['flame.css', 'flame.js', 'page.css', 'page.js']
  assets += custom_target(
    input: 'picture' / name,
    output: name + '.inc',
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
    capture: true,
  )
endforeach

# Apart from main.c, so that fuzzers and benchmarks can use it too.
sdetool_deps = [jansson, libdw, libelf, papi, pfm, otf2, math, sde_static_dep]
sdetool_core = static_library(
  'sdetool',
  'util/fail.c',
  'util/list.c',
  'util/memory.c',
  'util/output.c',
  'util/process.c',
  'util/progress.c',
  'util/text.c',
  'util/tree.c',

  'symbols/image.c',
  'symbols/naming.c',
  'symbols/spans.c',
  'symbols/spelling.c',
  'symbols/symbols.c',
  'symbols/units.c',
  'symbols/wrappers.c',

  'model/distribution.c',
  'model/fold.c',
  'model/paths.c',
  'model/profile.c',
  'model/rank.c',
  'model/records.c',
  'model/replay.c',
  'model/run.c',
  'model/snapshot.c',
  'model/states.c',
  'model/stream.c',
  'model/threads.c',
  'model/total.c',
  'model/value.c',
  'model/writer.c',

  'observe/arena.c',
  'observe/arena_copy.c',
  'observe/arena_file.c',
  'observe/attach.c',
  'observe/attributes.c',
  'observe/changes.c',
  'observe/core.c',
  'observe/holdings.c',
  'observe/locate.c',
  'observe/marks.c',
  'observe/memory.c',
  'observe/observer.c',
  'observe/regions.c',
  'observe/sampler.c',
  'observe/stacks.c',
  'observe/survey.c',
  'observe/tracks.c',
  'observe/variables.c',

  'input/by_rank.c',
  'input/checks.c',
  'input/expression.c',
  'input/gate.c',
  'input/lines.c',
  'input/options.c',
  'input/results.c',

  'launch/binary.c',
  'launch/child.c',
  'launch/claim.c',
  'launch/debugger.c',
  'launch/explain.c',
  'launch/folder.c',
  'launch/hardware.c',
  'launch/instruct.c',
  'launch/parts.c',
  'launch/relay.c',
  'launch/scratch.c',
  'launch/session.c',
  'launch/target.c',
  'launch/with_papi.c',
  'launch/witness.c',

  'show/differences.c',
  'show/json.c',
  'show/listing.c',
  'show/notes.c',
  'show/number.c',
  'show/profile.c',
  'show/prometheus.c',
  'show/prometheus_name.c',
  'show/regions.c',
  'show/report.c',
  'show/rows.c',
  'show/sparkline.c',
  'show/table.c',
  'show/totals.c',

  'judge/baseline.c',
  'judge/evaluate.c',
  'judge/finding.c',
  'judge/gates.c',
  'judge/junit.c',
  'judge/verdict.c',

  'picture/assets.c',
  'picture/axis.c',
  'picture/caption.c',
  'picture/course.c',
  'picture/findings.c',
  'picture/flame.c',
  'picture/heat.c',
  'picture/histograms.c',
  'picture/markup.c',
  'picture/page.c',
  'picture/timelines.c',
  'picture/totals.c',
  'picture/tree.c',
  assets,

  'export/csv.c',
  'export/paje.c',
  'export/paraver.c',
  'export/perfetto.c',
  'export/precision.c',
  'export/timeline.c',
  otf2.found() ? ['export/otf2.c', 'export/otf2_archive.c', 'export/spool.c'] : [],

  'commands/break.c',
  'commands/diff.c',
  'commands/export.c',
  'commands/list.c',
  'commands/plugins.c',
  'commands/profile.c',
  'commands/profile_output.c',
  'commands/ps.c',
  'commands/record.c',
  'commands/report.c',
  'commands/stat.c',
  'commands/target_options.c',
  c_args: strict_c_args,
  dependencies: sdetool_deps,
)
sdetool_core_dep = declare_dependency(
  link_with: sdetool_core,
  include_directories: sdetool_include,
  dependencies: sdetool_deps,
  link_args: '-l:libstdc++.so.6', # for its demangler alone
)

# It has libsde built in, and exports it so that libpapi can find it for --validate. The plugins
# use its other functions.
sdetool = executable(
  'sdetool',
  'main.c',
  c_args: strict_c_args,
  dependencies: sdetool_core_dep,
  link_whole: sdetool_core,
  export_dynamic: true,
  install: true,
)

foreach name, plugin : {
  'top': [ncurses, ['plugins/capture.c', 'plugins/screen.c', 'plugins/top.c']],
  'serve': [microhttpd, ['plugins/serve.c']],
}
  if plugin[0].found()
    shared_module(
      'sde-' + name,
      plugin[1],
      c_args: strict_c_args,
      dependencies: [plugin[0], math, sdetool_core_dep.partial_dependency(includes: true, compile_args: true)],
      install: true,
      install_dir: get_option('libdir') / 'sdetool',
    )
  endif
endforeach
