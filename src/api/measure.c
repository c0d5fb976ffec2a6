#include "hone/measure.h"

#include <math.h>

#include "api/handles.h"
#include "quality/measure.h"

hone_status hone_options_set_measure(hone_options *options, hone_measure_fn *measure, void *user,
                                     double limit, hone_error *err)
{
    HN_REQUIRE(options, err);
    if (measure && !(limit >= 0 && isfinite(limit)))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the limit of a measure is a number of at least 0, not %g", limit);
    hn_budget *budget = &options->values.budget;
    budget->custom = measure;
    budget->custom_user = user;
    budget->stated[HN_MEASURE_CUSTOM] = measure != NULL;
    budget->limits[HN_MEASURE_CUSTOM] = limit;
    return HONE_OK;
}

const hone_datum *hone_pair_datum(const hone_pair *pair, hone_pair_part part, size_t index,
                                  const char **name)
{
    const hn_record *record = !pair                        ? NULL
                              : part == HONE_PAIR_INPUTS   ? &pair->inputs
                              : part == HONE_PAIR_EXPECTED ? &pair->expected
                              : part == HONE_PAIR_ACTUAL   ? &pair->actual
                                                           : NULL;
    const hn_entry *entry = record && index < record->count ? &record->items[index] : NULL;
    if (name)
        *name = entry ? entry->name : NULL;
    return entry ? (const hone_datum *)(const void *)&entry->datum : NULL;
}
