bench_catalogs += files('catalog.c')
bench_families += {
  'eddy': files('eddy.c', 'in_flight.c', 'jobs.c'),
  'libuv': files('in_flight.c', 'jobs.c', 'libuv.c'),
}
