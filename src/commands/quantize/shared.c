#include "commands/quantize/shared.h"

#include "format/format.h"

hn_shared_work *hn_shared_work_new(hn_arena *arena, const hn_model *original)
{
    /* Half the size of the floats holds two forms of every weight in 8 bits. */
    hn_shared_work fresh = {arena,
                            .rounded = hn_rounded_new(arena, hn_model_encoded_size(original) / 2)};
    return HN_COPY(arena, hn_shared_work, &fresh, 1);
}

/* The graph's own statistics come first. */
static const hn_observed *find(const hn_shared_work *shared, hn_statistics_source source,
                               bool any_graph, const hn_watch *watch)
{
    const hn_calibration *found = NULL;
    for (size_t i = 0; i < shared->gathered.count; i++) {
        const hn_gathered *earlier = &shared->gathered.items[i];
        bool suits = earlier->source.graph == source.graph || (any_graph && !found);
        if (suits && earlier->source.text_steps == source.text_steps &&
            earlier->source.trims_padding == source.trims_padding &&
            !hn_calibration_lack(earlier->calibration, watch))
            found = earlier->calibration;
    }
    return found ? hn_map_get(&found->by_name, hn_bytes_of(watch->name)) : NULL;
}

static void lend(const hn_observed *known, const hn_watch *watch, hn_calibration *into)
{
    hn_observed *lent = hn_calibration_entry(into, watch->name);
    hn_watch of_channels = {watch->name, .channels = watch->channels, .axis = watch->axis};
    bool lacks_channels = hn_calibration_lack(into, &of_channels) != NULL;
    lent->extremes = known->extremes;
    lent->histogram = watch->histogram ? known->histogram : lent->histogram;
    lent->moments = watch->moments ? known->moments : lent->moments;
    for (size_t i = 0; lacks_channels && i < known->channels.count; i++)
        if (known->channels.items[i].axis == watch->axis)
            HN_PUSH(into->arena, lent->channels, known->channels.items[i]);
}

hn_watches hn_lend_statistics(const hn_shared_work *shared, hn_statistics_source source,
                              bool any_graph, hn_watches watches, hn_calibration *into)
{
    hn_watches left = {0};
    for (size_t i = 0; i < watches.count; i++) {
        const hn_observed *known = find(shared, source, any_graph, &watches.items[i]);
        if (known)
            lend(known, &watches.items[i], into);
        else
            HN_PUSH(into->arena, left, watches.items[i]);
    }
    return left;
}
