# Python has the JSON, CSV and XML parsers that judge the output, and meson needs it anyway.
if is_variable('eddy_bench')
  test(
    'bench-once',
    find_program('python3'),
    args: ['-B', files('test_eddy_bench.py'), '--verbose'],
    depends: [eddy_bench, bench_helpers, get_variable('bench_turns', [])],
    env: {
      'EDDY_BENCH': eddy_bench.full_path(),
      'EDDY_BENCH_HELPERS': bench_paths['bin_to_helpers'],
      'EDDY_HTTP_TURNS': is_variable('bench_turns') ? bench_turns.full_path() : '',
      'EDDY_LIBRARY_DIR': meson.project_build_root() / 'src',
    },
    suite: ['bench', 'once'],
    timeout: 300,
  )
  test_programs += {
    'name': 'bench-advice',
    'sources': files('advice.c'),
    'dependencies': bench_driver_dep,
  }
endif
