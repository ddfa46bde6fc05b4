if not mocks_other_kernels
  subdir_done()
endif

bsd_names = ['-DFIONSPACE=0x6678', '-DMSG_NBIO=0x20000']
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
  'branches': {
    'files': ['passing.c', 'process.c', 'pty.c', 'stdio_ends.c', 'system.c'],
    'c_args': ['-D__FreeBSD__=14', '-D__NetBSD__', bsd_names],
    'include_directories': include_directories('include'),
  },
}
