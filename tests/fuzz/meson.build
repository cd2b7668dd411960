# With -Db_sanitize and -fsanitize=fuzzer-no-link, as scripts/fuzz sets them, these are fuzzers.
is_fuzzing = get_option('c_args').contains('-fsanitize=fuzzer-no-link')

foreach name : ['gates', 'ranks', 'names', 'recordings', 'arenas']
  target = executable(
    'fuzz_' + name,
    [name + '.c'] + (is_fuzzing ? [] : ['replay.c']),
    link_args: is_fuzzing ? '-fsanitize=fuzzer' : [],
    dependencies: sdetool_core_dep,
  )
  test('corpus of ' + name, find_program('sh'), suite: 'programs',
       args: ['-c', '"$0" "$1"/*', target, meson.current_source_dir() / 'corpus' / name])
endforeach
