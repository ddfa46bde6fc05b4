# The servers that bench/http/compare runs beside the examples. It needs Linux.
if not has_http or host_machine.system() != 'linux'
  subdir_done()
endif

executable('http-bare', 'bare.c')
executable(
  'http-eddy',
  'eddy_routes.c',
  c_args: '-DHAVE_TLS=@0@'.format(has_tls.to_int()),
  dependencies: [eddy_http_dep, get_variable('eddy_tls_dep', [])],
)

bench_evhttp_dep = dependency('libevent', version: '>=2.1', required: false)
if bench_evhttp_dep.found()
  executable('http-evhttp', 'evhttp_routes.c', dependencies: bench_evhttp_dep)
endif
