/*
 * A layer that frees many small blocks in its trim, under the default allocator. It fails unless
 * resident memory falls, which glibc doesn't see to by itself while a later block lives.
 */
#include "resident.h"

#include <eddy/eddy.h>
#include <eddy/layer.h>

enum {
    BLOCKS = 16384,
    BLOCK_SIZE = 2048,
};

static void *blocks[BLOCKS];
static bool trimmed;

static bool trim(eddy_loop *loop, void *state)
{
    (void)loop;
    (void)state;
    for (size_t i = 0; i < BLOCKS - 1; i++)
        eddy_free(blocks[i]);
    trimmed = true;
    return false;
}

int main(void)
{
    static const eddy_layer cache = {.size = sizeof cache, .trim = trim};
    eddy_loop *loop = eddy_loop_new(NULL);
    require(eddy_layer_state(loop, &cache), "eddy_layer_state");
    size_t before = resident_bytes();
    for (size_t i = 0; i < BLOCKS; i++)
        require((blocks[i] = eddy_alloc(BLOCK_SIZE)) != NULL, "eddy_alloc");
    size_t held = resident_bytes() - before;

    eddy_request_trim(loop);
    eddy_hold(loop);
    while (!trimmed)
        require(eddy_tick(loop, EDDY_MS(50)) == 1, "eddy_tick");
    require(resident_bytes() < before + held / 4, "memory that wasn't given back");
    eddy_free(blocks[BLOCKS - 1]);
    return eddy_loop_free(loop);
}
