/* Everything in libeddy. */
#ifndef EDDY_EDDY_H
#define EDDY_EDDY_H

#include <eddy/address.h>
#include <eddy/backend.h>
#include <eddy/clock.h>
#include <eddy/embed.h>
#include <eddy/emitter.h>
#include <eddy/error.h>
#include <eddy/file.h>
#include <eddy/filter.h>
#include <eddy/inspect.h>
#include <eddy/layer.h>
#include <eddy/loop.h>
#include <eddy/memory.h>
#include <eddy/net.h>
#include <eddy/process.h>
#include <eddy/resolver.h>
#include <eddy/socket.h>
#include <eddy/terminal.h>
#include <eddy/threads.h>
#include <eddy/udp.h>
#include <eddy/watch.h>
#include <eddy/work.h>

#endif
