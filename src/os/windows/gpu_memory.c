/* The performance counters that Task Manager and WinMLRunner show. */
#include "os/gpu_memory.h"

#include "os/windows/windows.h"

#include <pdh.h>
#include <pdhmsg.h>

struct hn_gpu_meter {
    PDH_HQUERY query;
    PDH_HCOUNTER dedicated, shared;
    PDH_FMT_COUNTERVALUE_ITEM_W room[512]; /* for a value and a name for each GPU */
};

static void close_query(void *query)
{
    PdhCloseQuery(query);
}

/* The names of counters are translated, but the English ones work everywhere. */
static bool add_counter(hn_arena *arena, PDH_HQUERY query, const char *kind, PDH_HCOUNTER *out)
{
    const char *path =
        hn_format(arena, "\\GPU Process Memory(pid_%lu_*)\\%s Usage", GetCurrentProcessId(), kind);
    return PdhAddEnglishCounterW(query, hn_wide(arena, path), 0, out) == ERROR_SUCCESS;
}

hn_gpu_meter *hn_gpu_meter_open(hn_arena *arena)
{
    hn_gpu_meter *meter = HN_NEW(arena, hn_gpu_meter);
    if (PdhOpenQueryW(NULL, 0, &meter->query) != ERROR_SUCCESS)
        return NULL;
    hn_arena_defer(arena, close_query, meter->query);
    bool works = add_counter(arena, meter->query, "Dedicated", &meter->dedicated) &&
                 add_counter(arena, meter->query, "Shared", &meter->shared);
    return works ? meter : NULL;
}

/* A process has counters only for the GPUs that it has opened. */
static bool has_no_gpu(DWORD status)
{
    return status == (DWORD)PDH_NO_DATA || status == (DWORD)PDH_CSTATUS_NO_INSTANCE;
}

static bool add_up(hn_gpu_meter *meter, PDH_HCOUNTER counter, uint64_t *sum)
{
    DWORD size = sizeof meter->room, count = 0;
    DWORD status = PdhGetFormattedCounterArrayW(counter, PDH_FMT_LARGE, &size, &count, meter->room);
    for (DWORD i = 0; status == ERROR_SUCCESS && i < count; i++) {
        const PDH_FMT_COUNTERVALUE *value = &meter->room[i].FmtValue;
        if (value->CStatus == PDH_CSTATUS_VALID_DATA || value->CStatus == PDH_CSTATUS_NEW_DATA)
            *sum += (uint64_t)value->largeValue;
    }
    return status == ERROR_SUCCESS || has_no_gpu(status);
}

hn_gpu_memory hn_gpu_meter_read(hn_gpu_meter *meter)
{
    if (!meter)
        return (hn_gpu_memory){0};
    hn_gpu_memory memory = {.known = true};
    DWORD status = PdhCollectQueryData(meter->query);
    if (status != ERROR_SUCCESS)
        return (hn_gpu_memory){.known = has_no_gpu(status)};
    if (add_up(meter, meter->dedicated, &memory.dedicated) &&
        add_up(meter, meter->shared, &memory.shared))
        return memory;
    return (hn_gpu_memory){0};
}
