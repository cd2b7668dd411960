# Each layer uses only those above it in this list.
sde_sources = files(
  'base/back_off.c',
  'base/budget.c',
  'base/fork.c',
  'base/guard.c',
  'base/hooks.c',
  'base/lock.c',
  'base/lock_check.c',
  'base/memory.c',
  'base/nearest.c',
  'base/pages.c',
  'base/pool.c',
  'base/settings.c',
  'base/signals.c',
  'base/status.c',
  'base/suffix.c',
  'base/table.c',

  'layout/bins.c',
  'layout/scan.c',

  'arena/arena.c',
  'arena/file.c',
  'arena/identity.c',
  'arena/places.c',
  'arena/sharing.c',

  'thread/shards.c',
  'thread/thread.c',
  'thread/thread_block.c',

  'kinds/chunk_queue.c',
  'kinds/compare.c',
  'kinds/counter.c',
  'kinds/event.c',
  'kinds/external.c',
  'kinds/family.c',
  'kinds/group.c',
  'kinds/group_freeze.c',
  'kinds/group_search.c',
  'kinds/group_show.c',
  'kinds/histogram.c',
  'kinds/holding.c',
  'kinds/kind_table.c',
  'kinds/last_value.c',
  'kinds/metric.c',
  'kinds/multiset.c',
  'kinds/octaves.c',
  'kinds/quantile.c',
  'kinds/radix.c',
  'kinds/recorder.c',
  'kinds/region.c',
  'kinds/set.c',
  'kinds/set_list.c',
  'kinds/sorted.c',
  'kinds/view.c',

  'registry/catalog.c',
  'registry/define.c',
  'registry/library.c',
  'registry/listener.c',
  'registry/loader.c',
  'registry/lock.c',
  'registry/publish.c',
  'registry/remove.c',
  'registry/request.c',
  'registry/selection.c',
  'registry/texts.c',
  'registry/unload.c',

  'trace/columns.c',
  'trace/ring.c',
  'trace/tracer.c',
  'trace/tree.c',

  'read/baselines.c',
  'read/cursor.c',
  'read/group_read.c',

  'threshold/accounts.c',
  'threshold/breakpoint.c',
  'threshold/deadline_heap.c',
  'threshold/handler.c',
  'threshold/poll.c',
  'threshold/poll_thread.c',
  'threshold/sampling.c',
  'threshold/trigger.c',
  'threshold/trigger_count.c',
  'threshold/watch_call.c',

  'papi/arm.c',
  'papi/armings.c',
  'papi/caller.c',
  'papi/collections.c',
  'papi/delivery.c',
  'papi/dispatcher.c',
  'papi/entry.c',
  'papi/interrupt.c',
  'papi/interrupted.c',
  'papi/libpapi.c',
  'papi/linking.c',
  'papi/overflow.c',
  'papi/owner.c',
  'papi/scope.c',
  'papi/scratch.c',
  'papi/self.c',
  'papi/thread_threshold.c',
  'papi/tool_control.c',
  'papi/tool_names.c',
  'papi/tool_read.c',

  'api/collections.c',
  'api/describe.c',
  'api/discovery.c',
  'api/errors.c',
  'api/family.c',
  'api/instrument.c',
  'api/measurement.c',
  'api/names.c',
  'api/overflow.c',
  'api/reader.c',
  'api/register.c',
  'api/root.c',
  'api/watch.c',
)

if not cc.has_header('xxhash.h')
  error('xxhash.h is missing: install libxxhash-dev (Debian) or xxhash-devel (Fedora)')
endif

sde_internal_include = include_directories('.')
sde_system_deps = [threads, dl]
sde_c_args = strict_c_args + ['-funwind-tables'] + cc.get_supported_arguments('-mcx16')
if get_option('check_locks')
  sde_c_args += ['-DSDEI_CHECK_LOCKS', '-include', meson.current_source_dir() / 'base/lock_check.h']
endif
is_portable = get_option('portable') or get_option('b_sanitize').contains('thread')
sde_portable_args = is_portable ? ['-DSDEI_PORTABLE'] : []
sde_c_args += sde_portable_args

sde_map = meson.current_source_dir() / 'libsde.map'
libsde_static = static_library(
  'sde',
  sde_sources,
  pic: true,
  c_args: sde_c_args,
  gnu_symbol_visibility: 'hidden',
  include_directories: [public_include, sde_internal_include],
  dependencies: sde_system_deps,
  install: true,
)
libsde = shared_library(
  'sde',
  objects: libsde_static.extract_all_objects(recursive: false),
  version: '1.0.0',
  dependencies: sde_system_deps,
  # nodelete: thread-exit and fork handlers outlive a dlclose.
  # static-libgcc: the unwinder comes along, so only libc is needed at run time.
  # now: lazy binding would run the loader under our locks, and in signal handlers.
  link_args: ['-Wl,--version-script=' + sde_map, '-Wl,-z,nodelete', '-Wl,-z,now', '-static-libgcc'],
  link_depends: sde_map,
  install: true,
)

sde_dep = declare_dependency(link_with: libsde, include_directories: public_include)
meson.override_dependency('sde', sde_dep)

# For the project's own programs that reach inside.
sde_static_dep = declare_dependency(
  link_with: libsde_static,
  include_directories: [public_include, sde_internal_include],
  dependencies: sde_system_deps,
)
