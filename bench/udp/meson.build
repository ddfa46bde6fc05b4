# The clients split and join bursts as Linux does.
if not cc.has_header_symbol('netinet/udp.h', 'UDP_GRO', args: feature_args)
  subdir_done()
endif

bench_catalogs += files('catalog.c')
bench_families += {
  'eddy': files('clients.c', 'eddy.c'),
  'epoll': files('bare.c', 'clients.c'),
  'libuv': files('clients.c', 'libuv.c'),
}
