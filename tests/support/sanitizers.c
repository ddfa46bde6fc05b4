/*
 * Criterion has passed a test by the time its process exits, which is when sanitizers would report
 * leaks and set the exit status. So findings end the test at once, and leaks are looked for in it.
 */
#include "check.h"
#include "fixture.h"

const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);

const char *__ubsan_default_options(void)
{
    return "halt_on_error=1:print_stacktrace=1";
}

const char *__tsan_default_options(void)
{
    return "halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0";
}

#if SANITIZE_ADDRESS

#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <time.h>

/* gcc has the function, but not its header. */
size_t __sanitizer_get_current_allocated_bytes(void);

const char *__asan_default_options(void)
{
    return "leak_check_at_exit=0";
}

static size_t bytes_at_start;

void prepare_memory_checks(void)
{
    /* libc keeps the time zone for good, which would cost each test that formats a date a search.
     */
    tzset();
    /* A search maps every page of the static data, so that those in forked tests needn't. */
    check_no_unreachable_memory();
}

void begin_memory_checks(void)
{
    bytes_at_start = __sanitizer_get_current_allocated_bytes();
}

/* The search takes longer than most tests, so one that has freed all it took goes without. */
void check_no_unreachable_memory(void)
{
    if (__sanitizer_get_current_allocated_bytes() == bytes_at_start)
        return;
    if (__lsan_do_recoverable_leak_check())
        FAIL("leaked memory, as LeakSanitizer reports above");
}

void forbid_access(void *bytes, size_t size)
{
    __asan_poison_memory_region(bytes, size);
}

void allow_access(void *bytes, size_t size)
{
    __asan_unpoison_memory_region(bytes, size);
}

#elif UNDER_VALGRIND

#include <valgrind/memcheck.h>

void prepare_memory_checks(void)
{
}

/* Criterion turns valgrind's reports off in its runner, from which these tests are forked. */
void begin_memory_checks(void)
{
    VALGRIND_ENABLE_ERROR_REPORTING;
}

void check_no_unreachable_memory(void)
{
}

void forbid_access(void *bytes, size_t size)
{
    VALGRIND_MAKE_MEM_NOACCESS(bytes, size);
}

void allow_access(void *bytes, size_t size)
{
    VALGRIND_MAKE_MEM_DEFINED(bytes, size);
}

#else

void prepare_memory_checks(void)
{
}

void begin_memory_checks(void)
{
}

void check_no_unreachable_memory(void)
{
}

void forbid_access(void *bytes, size_t size)
{
}

void allow_access(void *bytes, size_t size)
{
}

#endif
