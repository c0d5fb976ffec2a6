#include "os/windows/windows.h"

#include <intrin.h>
#include <stdlib.h>

#include "os/system.h"

static uint64_t installed_memory(void)
{
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    return memory.ullTotalPhys;
}

/* A container's limit is that of its job. */
uint64_t hn_usable_memory(void)
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    uint64_t usable = installed_memory();
    bool limited = job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY;
    return limited && job.JobMemoryLimit < usable ? job.JobMemoryLimit : usable;
}

typedef struct {
    int cores, processors;
} processor_count;

/* A mask covers one group of up to 64. A process that may use several groups uses all. */
static processor_count count_processors(void)
{
    DWORD_PTR own, all;
    if (GetActiveProcessorGroupCount() > 1 ||
        !GetProcessAffinityMask(GetCurrentProcess(), &own, &all))
        own = ~(DWORD_PTR)0;
    DWORD size = 0;
    GetLogicalProcessorInformationEx(RelationProcessorCore, NULL, &size);
    void *list = size ? malloc(size) : NULL;
    if (!list || !GetLogicalProcessorInformationEx(RelationProcessorCore, list, &size))
        size = 0;
    processor_count count = {0};
    for (DWORD at = 0; at < size;) {
        const SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX *core = (const void *)((char *)list + at);
        KAFFINITY usable = core->Processor.GroupMask[0].Mask & own;
        count.cores += usable != 0;
        for (; usable; usable &= usable - 1)
            count.processors++;
        at += core->Size;
    }
    free(list);
    return count.cores ? count : (processor_count){1, 1};
}

int hn_usable_cores(void)
{
    return count_processors().cores;
}

enum { EAX, EBX, ECX, EDX };
enum { NEEDS_AVX = 0x4, NEEDS_AVX512 = 0xE4, NEEDS_AMX = 0x60000 }; /* states that Windows saves */

/* By the names that Linux gives them. */
static const struct {
    const char *name;
    int leaf, subleaf, place, bit;
    DWORD64 states;
} features[] = {
    {"sse4_2", 1, 0, ECX, 20, 0},
    {"avx", 1, 0, ECX, 28, NEEDS_AVX},
    {"fma", 1, 0, ECX, 12, NEEDS_AVX},
    {"f16c", 1, 0, ECX, 29, NEEDS_AVX},
    {"avx2", 7, 0, EBX, 5, NEEDS_AVX},
    {"avx_vnni", 7, 1, EAX, 4, NEEDS_AVX},
    {"avx512f", 7, 0, EBX, 16, NEEDS_AVX512},
    {"avx512_vnni", 7, 0, ECX, 11, NEEDS_AVX512},
    {"avx512_bf16", 7, 1, EAX, 5, NEEDS_AVX512},
    {"avx512_fp16", 7, 0, EDX, 23, NEEDS_AVX512},
    {"amx_int8", 7, 0, EDX, 25, NEEDS_AMX},
    {"amx_bf16", 7, 0, EDX, 22, NEEDS_AMX},
};

/* From the processor, as ONNX Runtime takes them. Wine's GetEnabledXStateFeatures() ends at AVX. */
static DWORD64 saved_states(void)
{
    enum { OSXSAVE = 1 << 27 };
    int found[4];
    __cpuidex(found, 1, 0);
    if (!(found[ECX] & OSXSAVE))
        return 0;
#ifdef _MSC_VER
    return _xgetbv(0);
#else
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#endif
}

static hn_strings extensions(hn_arena *arena)
{
    int limits[4], found[4];
    __cpuidex(limits, 0, 0);
    DWORD64 states = saved_states();
    hn_text names = {.arena = arena};
    for (size_t i = 0; i < HN_COUNT(features); i++) {
        __cpuidex(found, features[i].leaf, features[i].subleaf);
        if (features[i].leaf <= limits[EAX] &&
            (unsigned)found[features[i].place] >> features[i].bit & 1 &&
            (states & features[i].states) == features[i].states)
            hn_text_printf(&names, " %s", features[i].name);
    }
    return hn_notable_extensions(arena, hn_text_string(&names));
}

static const char *brand(hn_arena *arena)
{
    int parts[4][4] = {0};
    for (unsigned i = 0; i < 3; i++)
        __cpuidex(parts[i], (int)(0x80000002 + i), 0);
    const char *padded = (const char *)parts;
    char *name = hn_strdup(arena, padded + strspn(padded, " "));
    for (size_t size = strlen(name); size && name[size - 1] == ' ';)
        name[--size] = '\0';
    return name;
}

/* GetVersionEx() answers by the host program's manifest. */
static const char *system_name(hn_arena *arena)
{
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    hn_any_function *ask;
    if (hn_library_function("ntdll.dll", "RtlGetVersion", &ask, NULL) != HONE_OK)
        return "Windows";
    ((LONG(WINAPI *)(OSVERSIONINFOW *))ask)(&version);
    return hn_format(arena, "Windows %lu.%lu.%lu", version.dwMajorVersion, version.dwMinorVersion,
                     version.dwBuildNumber);
}

hn_machine hn_machine_describe(hn_arena *arena)
{
    processor_count count = count_processors();
    return (hn_machine){.system = system_name(arena),
                        .architecture = "x86_64",
                        .processor = brand(arena),
                        .extensions = extensions(arena),
                        .processors = count.processors,
                        .cores = count.cores,
                        .memory = installed_memory()};
}
