#include "runtime/device_memory.h"

#include <math.h>

#include "base/number.h"
#include "runtime/ort.h"

typedef OrtStatus *ORT_API_CALL count_fn(const OrtSession *, size_t *);
typedef OrtStatus *ORT_API_CALL places_fn(const OrtSession *, const OrtMemoryInfo **, size_t);

static const OrtMemoryInfo *device_among(const OrtApi *api, const OrtSession *session,
                                         count_fn *count_of, places_fn *places_of)
{
    size_t count;
    if (hn_ort_check(api, count_of(session, &count), NULL) != HONE_OK || count == 0)
        return NULL;
    hn_arena *scratch = hn_arena_new();
    const OrtMemoryInfo **places = HN_ARRAY(scratch, const OrtMemoryInfo *, count), *found = NULL;
    bool known = hn_ort_check(api, places_of(session, places, count), NULL) == HONE_OK;
    for (size_t i = 0; known && i < count && !found; i++) {
        OrtMemoryInfoDeviceType type = OrtMemoryInfoDeviceType_CPU;
        if (places[i])
            api->MemoryInfoGetDeviceType(places[i], &type);
        found = type == OrtMemoryInfoDeviceType_CPU ? NULL : places[i];
    }
    hn_arena_free(scratch);
    return found;
}

static double most_in_use(const OrtApi *api, const OrtAllocator *allocator)
{
    OrtKeyValuePairs *statistics;
    if (hn_ort_check(api, api->AllocatorGetStats(allocator, &statistics), NULL) != HONE_OK)
        return NAN;
    int64_t bytes = hn_leading_int(api->GetKeyValue(statistics, "MaxInUse"));
    api->ReleaseKeyValuePairs(statistics);
    return bytes > 0 ? (double)bytes : NAN;
}

double hn_session_device_memory(const hn_session *session)
{
    const OrtApi *api = session->runtime->placement_api;
    if (!api || !session->options.provider.name)
        return NAN;
    const OrtMemoryInfo *device = device_among(api, session->handle, api->SessionGetInputCount,
                                               api->SessionGetMemoryInfoForInputs);
    if (!device)
        device = device_among(api, session->handle, api->SessionGetOutputCount,
                              api->SessionGetMemoryInfoForOutputs);
    OrtAllocator *allocator;
    if (!device || hn_ort_check(api, api->CreateAllocator(session->handle, device, &allocator),
                                NULL) != HONE_OK)
        return NAN;
    double bytes = most_in_use(api, allocator);
    api->ReleaseAllocator(allocator);
    return bytes;
}
