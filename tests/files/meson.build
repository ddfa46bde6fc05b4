test_programs += {
  'name': 'files',
  'sources': files('example.c', 'lifetime.c', 'model.c', 'open_files.c', 'paths.c', 'rig.c'),
  'depends': is_variable('examples') ? examples['copy_file'] : [],
}

# This program stands in for system calls, which the other must get as they are.
if host_machine.system() == 'linux'
  test_programs += {
    'name': 'file-faults',
    'sources': files('disk_calls.c', 'faults.c', 'rig.c', 'streams.c'),
    'dependencies': cc.find_library('dl', required: false),
  }
endif
