# in_flight.c comes with the workloads in jobs/.
bench_catalogs += files('catalog.c')
bench_families += {
  'eddy': files('eddy.c', 'spawn.c'),
  'libuv': files('libuv.c', 'spawn.c'),
}
