"""A thread takes its default loop from a plug-in, unloads that, and ends."""

import ctypes
import os
import sys
import threading
import time


def use_and_unload():
    plugin = ctypes.CDLL(sys.argv[1])
    if plugin.eddy_default_loop():
        unloaded.append(ctypes.CDLL(None).dlclose(ctypes.c_void_p(plugin._handle)))


unloaded = []
thread = threading.Thread(target=use_and_unload)
thread.start()
thread.join()
# join() returns before the thread's destructors have run.
while os.path.exists(f"/proc/self/task/{thread.native_id}"):
    time.sleep(0.01)
sys.exit(unloaded != [0])
