bench_catalogs += files('catalog.c')
bench_families += {
  'eddy': files('eddy.c', 'names.c'),
  'libevent': files('libevent.c', 'names.c'),
  'libuv': files('libuv.c', 'names.c'),
}
