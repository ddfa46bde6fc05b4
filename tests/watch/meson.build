watch_tests = files('changes.c', 'lifetime.c', 'model.c', 'rig.c')
# These stand in for system calls, as Linux's C libraries name them.
if watch_has_inotify
  watch_tests += files('faults.c')
endif
watch_dl = cc.find_library('dl', required: false)
watch_examples = []
foreach name : ['tail_follow', 'watch_tree']
  watch_examples += get_variable('examples', {}).get(name, [])
endforeach

test_programs += {
  'name': 'watch',
  'sources': [watch_tests, files('examples.c')],
  'c_args': '-DON_INOTIFY=@0@'.format(watch_has_inotify.to_int()),
  'dependencies': watch_dl,
  'depends': watch_examples,
}

# The same tests on the kqueue source: this program has its own copy of watching, over a mock.
if watch_has_inotify
  test_programs += {
    'name': 'watch-kqueue',
    'sources': [watch_tests, watch_shared_sources, watch_kqueue_source, files('mock/kqueue.c')],
    'c_args': ['-DON_INOTIFY=0', '-DON_MOCK_KQUEUE'],
    'dependencies': watch_dl,
    'include_directories': [include_directories('mock'), private_include],
  }
endif
