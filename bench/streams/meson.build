bench_catalogs += files('catalog.c')
bench_stream_workloads = files('devices.c', 'neighbours.c')
bench_families += {
  'eddy': bench_stream_workloads + files('eddy.c', 'timeouts.c'),
  'epoll': bench_stream_workloads + files('by_hand.c'),
  'libev': bench_stream_workloads + files('by_hand.c', 'libev.c', 'timeouts.c'),
  'libevent': bench_stream_workloads + files('libevent.c', 'timeouts.c'),
  'libuv': bench_stream_workloads + files('libuv.c', 'timeouts.c'),
}
