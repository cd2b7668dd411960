bench_harness = static_library('bench_harness', 'harness.c', c_args: strict_c_args)
bench_options = {'link_with': bench_harness, 'c_args': strict_c_args + ['-falign-loops=64']}

# Linked against stock where there is one, so that LD_LIBRARY_PATH chooses the library.
stock = cc.find_library('sde', required: false)
executable('drop_in', 'drop_in.c', include_directories: public_include,
           dependencies: [stock.found() ? stock : sde_dep, papi, threads], kwargs: bench_options)
papi_archive = cc.find_library('papi', static: true, required: false)
if stock.found() and papi_archive.found()
  executable('papi_archive', 'drop_in.c', include_directories: public_include,
             dependencies: [stock, papi_archive, cc.find_library('pfm'), threads, dl],
             kwargs: bench_options)
endif
executable('typed', 'typed.c', kwargs: bench_options,
           dependencies: [sde_dep, threads, declare_dependency(link_with: shared_library('empty', 'empty.c'))])

if has_sdetool
  executable('live', 'live.c', c_args: strict_c_args, dependencies: [sde_dep, threads])
  executable('generate', 'generate.c', c_args: strict_c_args, dependencies: sdetool_core_dep)
endif

if add_languages('cpp', required: false, native: false)
  cpp = meson.get_compiler('cpp')
  peers = {
    'MMV': cpp.find_library('pcp_mmv', has_headers: 'pcp/pmapi.h', required: false),
    'PROMETHEUS': cpp.find_library('prometheus-cpp-core', has_headers: 'prometheus/counter.h',
                                   required: false),
    'ABSEIL': dependency('absl_flat_hash_map', required: false),
  }
  peer_deps = [threads]
  foreach name, peer : peers
    if peer.found()
      peer_deps += declare_dependency(dependencies: peer, compile_args: '-DHAVE_' + name)
    endif
  endforeach
  executable('peers', 'peers.cpp', cpp_args: '-DNDEBUG', link_with: bench_harness,
             dependencies: peer_deps)
endif
