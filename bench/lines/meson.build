bench_catalogs += files('catalog.c')
bench_families += {'eddy': files('eddy.c', 'lines.c'), 'libevent': files('libevent.c', 'lines.c')}
