# The programs of the WebSocket rows of bench/http/compare. It needs Linux.
if not has_http or host_machine.system() != 'linux'
  subdir_done()
endif

executable('ws-load', 'load.c', bench_paced, dependencies: bench_worker_dep)

bench_lws_dep = dependency('libwebsockets', include_type: 'system', required: false)
if bench_lws_dep.found()
  executable('ws-libwebsockets', 'libwebsockets.c', dependencies: bench_lws_dep)
endif
