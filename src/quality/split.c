#include "quality/split.h"

hn_picks hn_picks_all(hn_arena *arena, size_t count)
{
    hn_picks all = {0};
    for (size_t i = 0; i < count; i++)
        HN_PUSH(arena, all, i);
    return all;
}

hn_picks hn_picks_thin(hn_arena *arena, hn_picks picks, size_t most)
{
    if (picks.count <= most)
        return picks;
    hn_picks fewer = {0};
    for (uint64_t i = 0; i < most; i++)
        HN_PUSH(arena, fewer, picks.items[i * picks.count / most]);
    return fewer;
}

hn_picks hn_picks_scatter(hn_arena *arena, hn_picks picks)
{
    size_t span = 1;
    while (span < picks.count)
        span *= 2;
    hn_picks scattered = {0};
    for (size_t i = 0; i < span; i++) {
        size_t mirrored = 0;
        for (size_t bit = 1; bit < span; bit *= 2)
            mirrored = mirrored * 2 + ((i & bit) != 0);
        if (mirrored < picks.count)
            HN_PUSH(arena, scattered, picks.items[mirrored]);
    }
    return scattered;
}

/* One of every four, and each time another, since files and generated inputs often have a period.
 */
static bool is_held_out(size_t index, size_t count)
{
    if (count < 4)
        return index + 1 == count;
    return index / 4 < count / 4 && index % 4 == 3 - index / 4 % 4;
}

hn_split hn_split_samples(hn_arena *arena, size_t count, hn_sample_use use, size_t most)
{
    hn_split split = {.count = count};
    hn_picks all = hn_picks_thin(arena, hn_picks_all(arena, count), most);
    for (size_t i = 0; i < all.count; i++) {
        bool judges = use == HN_FIT_AND_JUDGE ? is_held_out(i, all.count) : use == HN_JUDGE_ONLY;
        HN_PUSH(arena, *(judges ? &split.judging : &split.fitting), all.items[i]);
    }
    if (use == HN_FIT_AND_JUDGE && all.count == 1)
        split.fitting = split.judging;
    return split;
}

hn_picks hn_split_held_out(hn_arena *arena, const hn_split *split)
{
    bool *taken = HN_ARRAY(arena, bool, split->count);
    hn_picks all = {0}, others = {0};
    for (size_t i = 0; i < split->fitting.count; i++)
        taken[split->fitting.items[i]] = true;
    for (size_t i = 0; i < split->judging.count; i++) {
        taken[split->judging.items[i]] = true;
        HN_PUSH(arena, all, split->judging.items[i]);
    }
    for (size_t i = 0; i < split->count; i++) {
        if (!taken[i])
            HN_PUSH(arena, others, i);
    }
    others = hn_picks_scatter(arena, others);
    for (size_t i = 0; i < others.count; i++)
        HN_PUSH(arena, all, others.items[i]);
    return all;
}
