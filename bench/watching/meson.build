bench_catalogs += files('catalog.c')
bench_families += {
  'eddy': files('eddy.c', 'watching.c'),
  'libuv': files('libuv.c', 'watching.c'),
}
