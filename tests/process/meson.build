process_programs = [
  executable('probe', 'probe.c'),
  executable('leave_raw', 'leave_raw.c', dependencies: eddy_dep),
]
if is_variable('examples')
  process_programs += [time_limit, examples['on_pty'], examples['supervisor']]
endif

test_programs += {
  'name': 'process',
  'sources': files(
    'children.c',
    'descriptors.c',
    'examples.c',
    'groups.c',
    'lifetime.c',
    'ptys.c',
    'spawning.c',
    'terminals.c',
  ),
  'c_args': [
    '-DHAVE_EXAMPLES=@0@'.format(is_variable('time_limit').to_int()),
    '-DHAS_DEATH_SIGNAL=@0@'.format((host_machine.system() in ['linux', 'freebsd']).to_int()),
    '-DREOPENS_PIPES=@0@'.format(config.get('EDDY_HAVE_PROC_FD')),
  ],
  'depends': process_programs,
}
