eddy_sources += files(
  'clock.c',
  'default_loop.c',
  'due_list.c',
  'dump.c',
  'emitter.c',
  'factory.c',
  'fd_events.c',
  'fd_table.c',
  'fd_watches.c',
  'fork.c',
  'hooks.c',
  'instance.c',
  'layers.c',
  'listeners.c',
  'loop.c',
  'observer.c',
  'platform.c',
  'posts.c',
  'queue.c',
  'registry.c',
  'signal_table.c',
  'signals.c',
  'stalls.c',
  'tick.c',
  'timer_phase.c',
  'timer_pool.c',
  'timers.c',
  'trim.c',
  'waker.c',
  'wheel.c',
  'wheel_wake.c',
)

foreach name, header : {
  'eventfd': 'sys/eventfd.h',
  'pipe2': 'unistd.h',
  'secure_getenv': 'stdlib.h',
}
  config.set10('EDDY_HAVE_' + name.to_upper(), cc.has_header_symbol(header, name, args: feature_args))
endforeach
config.set10('EDDY_HAVE_TIMER_SLACK', cc.has_header_symbol('sys/prctl.h', 'PR_GET_TIMERSLACK'))
