test_programs += {
  'name': 'model',
  'sources': files(
    'model_machine.c',
    'programs.c',
    'real_machine.c',
    'timer_order.c',
    'timer_storms.c',
  ),
}

# The pool and the wheel are private to the library, so this program has its own copy.
test_programs += {
  'name': 'timer-pool',
  'sources': files(
    '../../src/base/memory.c',
    '../../src/core/timers/due_list.c',
    '../../src/core/timers/pool.c',
    '../../src/core/timers/wheel.c',
    'cascading.c',
    'timer_pool.c',
    'timer_wheel.c',
  ),
  'include_directories': private_include,
}
