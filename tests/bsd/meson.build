if not mocks_other_kernels
  subdir_done()
endif

# This program has its own copy of the library, in which these files take the BSDs' branches.
bsd_files = ['passing.c', 'process.c', 'pty.c', 'stdio_ends.c', 'system.c']
bsd_sources = []
bsd_others = []
foreach source : eddy_sources
  if import('fs').name(source) in bsd_files
    bsd_sources += source
  else
    bsd_others += source
  endif
endforeach
bsd_names = ['-DFIONSPACE=0x6678', '-DMSG_NBIO=0x20000']
bsd_branches = static_library(
  'bsd-branches',
  bsd_sources,
  build_by_default: false,
  c_args: ['-D__FreeBSD__=14', '-D__NetBSD__', bsd_names],
  dependencies: eddy_private_deps,
  include_directories: [include_directories('include'), public_include, private_include],
  override_options: test_options,
)

test_programs += {
  'name': 'bsd',
  'sources': files(
    '../process/children.c',
    '../process/ptys.c',
    'kernel.c',
    'sockets.c',
    'terminals.c',
  ),
  'c_args': bsd_names,
  'dependencies': eddy_private_deps,
  'objects': [
    bsd_branches.extract_all_objects(recursive: false),
    libeddy.extract_objects(bsd_others),
  ],
}
