udp_tests = files('../net/mock_resolver.c', 'lifetime.c', 'queue.c', 'rig.c', 'sockets.c')
if host_machine.system() == 'linux'
  udp_tests += files('network.c')
endif
udp_echo = get_variable('examples', {}).get('udp_echo', [])

test_programs += {'name': 'udp', 'sources': udp_tests, 'depends': udp_echo}

# This program stands in for system calls, which the other must get as they are.
if host_machine.system() == 'linux'
  test_programs += {
    'name': 'udp-model',
    'sources': files('../net/failing_calls.c', 'failing_messages.c', 'faults.c', 'model.c', 'rig.c'),
    'dependencies': cc.find_library('dl', required: false),
  }
endif
