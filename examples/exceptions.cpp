// C++ callbacks that may throw. An exception must not pass through the loop, so it is caught at the
// edge, the loop is stopped, and it is thrown again once eddy_run() has returned.
//
//     c++ exceptions.cpp $(pkg-config --cflags --libs eddy)
#include <eddy/eddy.h>

#include <cstdio>
#include <exception>
#include <stdexcept>

template <typename Body> static void guarded(eddy_loop *loop, Body body) noexcept
{
    try {
        body();
    } catch (...) {
        // The rest of the tick still runs, and may throw too. The first exception stands.
        auto &first = *static_cast<std::exception_ptr *>(eddy_loop_data(loop));
        if (!first)
            first = std::current_exception();
        eddy_stop(loop);
    }
}

static void run(eddy_loop *loop)
{
    std::exception_ptr first;
    eddy_loop_set_data(loop, &first);
    int result = eddy_run(loop);
    eddy_loop_set_data(loop, nullptr);
    if (first)
        std::rethrow_exception(first);
    if (result < 0)
        throw std::runtime_error(eddy_last_error());
}

static void on_timer(eddy_loop *loop, eddy_timer, void *)
{
    guarded(loop, [] { throw std::runtime_error("the timer failed"); });
}

int main()
{
    eddy_loop *loop = eddy_loop_new(nullptr);
    if (!eddy_add_periodic_timer(loop, EDDY_MS(1), on_timer, nullptr)) {
        std::fprintf(stderr, "%s\n", eddy_last_error());
        return 1;
    }
    try {
        run(loop);
    } catch (const std::exception &error) {
        std::printf("caught: %s\n", error.what());
    }
    return eddy_loop_free(loop) < 0;
}
