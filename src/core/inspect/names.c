/* Naming a callback, for dumps and stall reports. */
#include "observer.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Returns the file of the module at `base`, which the loader calls `name`. It may use `room`. */
#ifdef __linux__
#include <sys/auxv.h>

static const char *module_file(const void *base, const char *name, char *room, size_t size)
{
    /* The loader calls the program by its argv[0], which needn't be a path. */
    Dl_info program;
    if (!dladdr((void *)getauxval(AT_PHDR), &program) || program.dli_fbase != base)
        return name;
    ssize_t length = readlink("/proc/self/exe", room, size - 1);
    if (length <= 0)
        return name;
    room[length] = '\0';
    return room;
}
#else
static const char *module_file(const void *base, const char *name, char *room, size_t size)
{
    (void)base;
    (void)room;
    (void)size;
    return name;
}
#endif

/* Returns what addr2line expects for an address in the module that is loaded at `base`. */
#ifdef __ELF__
#include <elf.h>

static uintptr_t module_offset(const void *base, uintptr_t address)
{
    /* The type is at the same place in 32-bit and 64-bit headers. */
    bool is_relocated = ((const Elf32_Ehdr *)base)->e_type != ET_EXEC;
    return is_relocated ? address - (uintptr_t)base : address;
}
#else
static uintptr_t module_offset(const void *base, uintptr_t address)
{
    return address - (uintptr_t)base;
}
#endif

const char *eddy_function_name(eddy_any_fn fn, char *text, size_t size)
{
    if (!text || !size)
        return "";
    void *address;
    memcpy((void *)&address, (const void *)&fn, sizeof address);
    Dl_info info;
    char file[400];
    if (!fn)
        snprintf(text, size, "none");
    else if (!dladdr(address, &info) || !info.dli_fname)
        snprintf(text, size, "%p", address);
    else if (info.dli_sname && info.dli_saddr == address)
        snprintf(text, size, "%s", info.dli_sname);
    else
        snprintf(text, size, "%s+0x%" PRIxPTR,
                 module_file(info.dli_fbase, info.dli_fname, file, sizeof file),
                 module_offset(info.dli_fbase, (uintptr_t)address));
    return text;
}
