#include "mask.h"

#if HAVE_AVX2_CHOICE
__attribute__((target("avx2"))) static size_t mask_avx2(char *out, const char *data, size_t size,
                                                        const char *key, uint32_t *bits)
{
    size_t at = 0;
    uint32_t all = 0;
    /* A store that straddles two cache lines costs double. */
    MASK_BLOCKS(4, out, data, (size_t)(-(uintptr_t)out % 32), key, at, all);
    MASK_BLOCKS(32, out, data, size, key, at, all);
    *bits |= all;
    return at;
}

size_t eddy_ws_mask_wide(char *out, const char *data, size_t size, const char *key, uint32_t *bits)
{
    return __builtin_cpu_supports("avx2") ? mask_avx2(out, data, size, key, bits) : 0;
}
#else
size_t eddy_ws_mask_wide(char *out, const char *data, size_t size, const char *key, uint32_t *bits)
{
    (void)out, (void)data, (void)size, (void)key, (void)bits;
    return 0;
}
#endif
