bench_catalogs += files('catalog.c')
bench_families += {'eddy': files('eddy.c', 'files.c'), 'libuv': files('files.c', 'libuv.c')}
