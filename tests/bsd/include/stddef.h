/* With these two names defined, gcc's stddef.h would look for the BSDs' own headers. */
#pragma GCC system_header
#undef __FreeBSD__
#undef __NetBSD__
#include_next <stddef.h>
#define __FreeBSD__ 14
#define __NetBSD__  1
