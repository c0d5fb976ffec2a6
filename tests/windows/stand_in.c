/* A stand-in for the parts of Windows that Wine lacks: the counters of GPU memory, and ETW.
 * test_gpu_memory.py and test_events.py say what it does. */
#include <windows.h>

#include <evntprov.h>
#include <pdh.h>
#include <pdhmsg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

static int has_fault(const char *name)
{
    const char *fault = getenv("STAND_IN_FAULT");
    return fault && strcmp(fault, name) == 0;
}

/* Counters */

enum { GPUS = 2 };

typedef struct {
    LONGLONG dedicated, shared; /* on each GPU; a counter is the address of one of them */
} query;

PDH_STATUS WINAPI PdhOpenQueryW(LPCWSTR source, DWORD_PTR user, PDH_HQUERY *out)
{
    (void)source, (void)user;
    *out = calloc(1, sizeof(query));
    return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhCloseQuery(PDH_HQUERY handle)
{
    free(handle);
    return ERROR_SUCCESS;
}

PDH_STATUS WINAPI PdhAddEnglishCounterW(PDH_HQUERY handle, LPCWSTR path, DWORD_PTR user,
                                        PDH_HCOUNTER *out)
{
    (void)user;
    query *q = handle;
    wchar_t start[64];
    int size = swprintf(start, 64, L"\\GPU Process Memory(pid_%lu_*)\\", GetCurrentProcessId());
    if (has_fault("no_counters") || wcsncmp(path, start, (size_t)size) != 0)
        return PDH_CSTATUS_NO_OBJECT;
    *out = wcscmp(path + size, L"Dedicated Usage") == 0 ? &q->dedicated
           : wcscmp(path + size, L"Shared Usage") == 0  ? &q->shared
                                                        : NULL;
    return *out ? ERROR_SUCCESS : (PDH_STATUS)PDH_CSTATUS_NO_COUNTER;
}

static int count_of(const char *name)
{
    const char *library = getenv("STAND_IN_PROVIDER");
    HMODULE provider = library ? GetModuleHandleA(library) : NULL;
    const int *count = provider ? (const int *)(INT_PTR)GetProcAddress(provider, name) : NULL;
    return count ? *count : 0;
}

PDH_STATUS WINAPI PdhCollectQueryData(PDH_HQUERY handle)
{
    LONGLONG compiles = count_of("fixture_compiles"), runs = count_of("fixture_runs");
    *(query *)handle = (query){compiles * 3000000000 + runs * 1000, compiles * 500000 + runs * 10};
    if (has_fault("collect"))
        return (PDH_STATUS)PDH_INVALID_HANDLE;
    return compiles ? ERROR_SUCCESS : (PDH_STATUS)PDH_NO_DATA;
}

PDH_STATUS WINAPI PdhGetFormattedCounterArrayW(PDH_HCOUNTER counter, DWORD format, LPDWORD size,
                                               LPDWORD count, PPDH_FMT_COUNTERVALUE_ITEM_W items)
{
    if (format != PDH_FMT_LARGE || *size < (GPUS + 1) * sizeof *items)
        return PDH_INVALID_ARGUMENT;
    *count = GPUS + 1; /* the last has gone, and its value is rubbish */
    for (DWORD i = 0; i < *count; i++) {
        items[i].FmtValue.CStatus = i < GPUS ? PDH_CSTATUS_VALID_DATA : PDH_CSTATUS_NO_INSTANCE;
        items[i].FmtValue.largeValue = *(const LONGLONG *)counter;
    }
    return ERROR_SUCCESS;
}

/* Events */

static void write_down(const char *call, unsigned long number, const void *bytes, size_t size)
{
    const char *path = getenv("STAND_IN_EVENTS");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        abort();
    fprintf(file, "%s %lu ", call, number);
    for (size_t i = 0; i < size; i++)
        fprintf(file, "%02x", ((const unsigned char *)bytes)[i]);
    fputc('\n', file);
    fclose(file);
}

ULONG EVNTAPI EventRegister(LPCGUID id, PENABLECALLBACK callback, PVOID user, PREGHANDLE out)
{
    (void)callback, (void)user;
    if (has_fault("register"))
        return ERROR_ACCESS_DENIED;
    write_down("register", 0, id, sizeof *id);
    *out = 1;
    return ERROR_SUCCESS;
}

ULONG EVNTAPI EventSetInformation(REGHANDLE handle, EVENT_INFO_CLASS kind, PVOID bytes, ULONG size)
{
    (void)handle;
    write_down("inform", kind, bytes, size);
    return ERROR_SUCCESS;
}

ULONG EVNTAPI EventWriteTransfer(REGHANDLE handle, PCEVENT_DESCRIPTOR kind, LPCGUID activity,
                                 LPCGUID related, ULONG count, PEVENT_DATA_DESCRIPTOR parts)
{
    (void)handle, (void)activity, (void)related;
    write_down("event", count, kind, sizeof *kind);
    for (ULONG i = 0; i < count; i++)
        write_down("part", parts[i].Reserved, (const void *)(ULONG_PTR)parts[i].Ptr, parts[i].Size);
    return ERROR_SUCCESS;
}
