/* Hints to the compiler. */
#ifndef EDDY_BASE_COMPILER_H
#define EDDY_BASE_COMPILER_H

#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE       __attribute__((always_inline)) inline
#define NOINLINE            __attribute__((noinline))

/* On an extern variable, this saves each use a look at the global offset table. */
#define HIDDEN __attribute__((visibility("hidden")))

#endif
