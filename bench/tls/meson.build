# The programs of the TLS rows of bench/http/compare. It needs Linux.
if not has_http or not has_tls or host_machine.system() != 'linux'
  subdir_done()
endif

executable('tls-load', 'load.c', bench_paced, dependencies: [bench_worker_dep, openssl_dep])
executable('tls-bare', 'bare.c', dependencies: [bench_worker_dep, openssl_dep])

bench_libevent_ssl_dep = dependency('libevent_openssl', version: '>=2.1', required: false)
if bench_libevent_ssl_dep.found()
  executable(
    'tls-libevent',
    'libevent.c',
    dependencies: [bench_libevent_ssl_dep, bench_worker_dep, openssl_dep],
  )
endif
