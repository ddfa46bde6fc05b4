if not mocks_other_kernels
  subdir_done()
endif

# This program has its own copy of the library, in which these files take their macOS branches.
darwin_files = ['inbox.c', 'loader.c', 'server.c', 'socket.c', 'system.c']
darwin_sources = []
darwin_others = []
foreach source : eddy_sources
  if import('fs').name(source) in darwin_files
    darwin_sources += source
  else
    darwin_others += source
  endif
endforeach
darwin_fcntls = ['-DF_SETNOSIGPIPE=73', '-DF_GETNOSIGPIPE=74']
darwin_branches = static_library(
  'darwin-branches',
  darwin_sources,
  build_by_default: false,
  c_args: ['-D__APPLE__', darwin_fcntls],
  dependencies: eddy_private_deps,
  include_directories: [public_include, private_include],
  override_options: test_options,
)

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
  'objects': [
    darwin_branches.extract_all_objects(recursive: false),
    libeddy.extract_objects(darwin_others),
  ],
}
