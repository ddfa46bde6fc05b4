eddy_sources += files(
  'clock.c',
  'default_loop.c',
  'descriptors.c',
  'emitter.c',
  'exit_hook.c',
  'factory.c',
  'fork.c',
  'hooks.c',
  'inspect/dump.c',
  'inspect/names.c',
  'inspect/observer.c',
  'inspect/stalls.c',
  'instance.c',
  'layers.c',
  'loop.c',
  'platform.c',
  'posts.c',
  'queue.c',
  'registry.c',
  'signal_table.c',
  'signals.c',
  'tick.c',
  'timers/due_list.c',
  'timers/log.c',
  'timers/phase.c',
  'timers/pool.c',
  'timers/timers.c',
  'timers/wall_clock.c',
  'timers/wheel.c',
  'trim.c',
  'waker.c',
)

foreach name, header : {
  'eventfd': 'sys/eventfd.h',
  'pipe2': 'unistd.h',
  'secure_getenv': 'stdlib.h',
}
  config.set10('EDDY_HAVE_' + name.to_upper(), cc.has_header_symbol(header, name, args: feature_args))
endforeach
config.set10('EDDY_HAVE_TIMER_SLACK', cc.has_header_symbol('sys/prctl.h', 'PR_GET_TIMERSLACK'))
