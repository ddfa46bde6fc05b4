"""Runs a loop from Python until Ctrl-C. Usage: python3 ctrl_c.py [PATH_OF_LIBEDDY]

Python's own handler only sets a flag, which nothing looks at while eddy_run() waits. So the loop
listens for SIGINT for as long as it runs, and KeyboardInterrupt is raised once it has returned.
"""

import signal
import sys
from ctypes import CDLL, CFUNCTYPE, c_char_p, c_int, c_int64, c_uint64, c_void_p

TimerFn = CFUNCTYPE(None, c_void_p, c_uint64, c_void_p)
SignalFn = CFUNCTYPE(None, c_void_p, c_int, c_void_p)

eddy = CDLL(sys.argv[1] if len(sys.argv) > 1 else "libeddy.so.0")
eddy.eddy_loop_new.restype = c_void_p
eddy.eddy_last_error.restype = c_char_p
eddy.eddy_add_periodic_timer.restype = c_uint64


def run(loop: c_void_p) -> None:
    interrupted = False

    def on_interrupt(_loop: int, _signo: int, _arg: int) -> None:
        nonlocal interrupted
        interrupted = True
        eddy.eddy_stop(loop)

    listener = (loop, int(signal.SIGINT), SignalFn(on_interrupt), None)
    failed = eddy.eddy_add_signal(*listener) < 0
    # The listener alone shouldn't keep the loop running.
    eddy.eddy_reference_signal(*listener, False)
    failed = failed or eddy.eddy_run(loop) < 0
    # This puts Python's handler back.
    eddy.eddy_remove_signal(*listener)
    if failed:
        raise OSError(eddy.eddy_last_error().decode())
    if interrupted:
        raise KeyboardInterrupt


def on_tick(_loop: int, _timer: int, _arg: int) -> None:
    print("tick", flush=True)


def main() -> None:
    loop = c_void_p(eddy.eddy_loop_new(None))
    # C holds no reference to a callback, so this one must outlive the timer.
    tick = TimerFn(on_tick)
    try:
        if not eddy.eddy_add_periodic_timer(loop, c_int64(100_000_000), tick, None):
            raise OSError(eddy.eddy_last_error().decode())
        run(loop)
    except KeyboardInterrupt:
        print("interrupted")
    finally:
        eddy.eddy_loop_free(loop)


if __name__ == "__main__":
    main()
