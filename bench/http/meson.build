# The programs that bench/http/compare runs beside the examples. It needs Linux.
if not has_http or host_machine.system() != 'linux'
  subdir_done()
endif

bench_worker_dep = declare_dependency(
  dependencies: threads_dep,
  include_directories: bench_include,
  link_with: bench_worker,
)
bench_paced = files('paced.c')

bench_turns = executable('http-turns', 'turns.c', dependencies: bench_driver_dep)
executable('http-gauge', 'gauge.c', dependencies: bench_worker_dep)
executable('http-bare', 'bare.c', dependencies: bench_worker_dep)
executable(
  'http-eddy',
  'eddy_routes.c',
  c_args: '-DHAVE_TLS=@0@'.format(has_tls.to_int()),
  dependencies: [eddy_http_dep, get_variable('eddy_tls_dep', [])],
)

bench_evhttp_dep = dependency('libevent', version: '>=2.1', required: false)
if bench_evhttp_dep.found()
  executable('http-evhttp', 'evhttp_routes.c', dependencies: [bench_evhttp_dep, bench_worker_dep])
endif
