eddy_sources += files(
  'blocking.c',
  'child_fds.c',
  'exit_watch.c',
  'launch.c',
  'modes.c',
  'platform.c',
  'process.c',
  'pty.c',
  'reaper.c',
  'search.c',
  'start.c',
  'stdio_ends.c',
  'terminal.c',
)
install_headers('../../include/eddy/terminal.h', subdir: 'eddy')

foreach feature, test : {
  'PIDFD': ['sys/syscall.h', 'SYS_pidfd_open'],
  'CLOSE_RANGE': ['sys/syscall.h', 'SYS_close_range'],
  'GETDENTS64': ['sys/syscall.h', 'SYS_getdents64'],
  'CLOSEFROM': ['unistd.h', 'closefrom'],
  'PR_SET_PDEATHSIG': ['sys/prctl.h', 'PR_SET_PDEATHSIG'],
  'PROC_PDEATHSIG': ['sys/procctl.h', 'PROC_PDEATHSIG_CTL'],
  'SPAWN_CLOEXEC_DEFAULT': ['spawn.h', 'POSIX_SPAWN_CLOEXEC_DEFAULT'],
}
  found = cc.has_header_symbol(test[0], test[1], args: feature_args)
  config.set10('EDDY_HAVE_' + feature, found)
endforeach
# Elsewhere, opening /dev/fd/N only duplicates the descriptor.
config.set10('EDDY_HAVE_PROC_FD', host_machine.system() == 'linux')

if config.get('EDDY_HAVE_SPAWN_CLOEXEC_DEFAULT') == 1
  eddy_sources += files('darwin_spawn.c')
endif
