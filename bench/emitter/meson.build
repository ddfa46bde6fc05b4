bench_catalogs += files('catalog.c')
bench_families += {
  'eddy': files('eddy.c', 'emitter.c'),
  'epoll': files('emitter.c', 'list.c'),
  'glib': files('emitter.c', 'glib.c'),
}
