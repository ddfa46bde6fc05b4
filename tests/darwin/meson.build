if not mocks_other_kernels
  subdir_done()
endif

darwin_fcntls = ['-DF_SETNOSIGPIPE=73', '-DF_GETNOSIGPIPE=74']
test_programs += {
  'name': 'darwin',
  'sources': files(
    '../net/peer.c',
    '../sockets/rig.c',
    '../udp/rig.c',
    'datagrams.c',
    'kernel.c',
    'programs.c',
    'streams.c',
  ),
  'c_args': darwin_fcntls,
  'dependencies': eddy_private_deps,
  'branches': {
    'files': ['inbox.c', 'loader.c', 'server.c', 'socket.c', 'system.c'],
    'c_args': ['-D__APPLE__', darwin_fcntls],
  },
}
