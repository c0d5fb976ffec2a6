#include "search/ranking.h"

#include <math.h>
#include <string.h>

/* Four parts find one sensitive layer in as few calls as two, and rank all in a third fewer. */
enum { PARTS = 4 };

/* Where errors add up nothing can be pruned, so a long list is not tried to its end. */
enum { MOST_FAILED_PRUNINGS = 16 };

/* Neighbouring layers, and the error of quantizing only those. */
typedef struct group {
    size_t first, count;
    double error;
} group;

typedef struct search {
    hn_arena *arena;
    const hn_ranking_problem *problem;
    HN_VEC(group) unranked;
    hn_ranked_layers ranked;
    bool *quantized;
    hone_error *err;
} search;

static hone_status add_group(search *s, size_t first, size_t count)
{
    for (size_t i = 0; i < s->problem->layer_count; i++)
        s->quantized[i] = i >= first && i < first + count;
    group part = {first, count, 0};
    HN_TRY(s->problem->error(s->problem->user, s->quantized, &part.error, s->err));
    HN_PUSH(s->arena, s->unranked, part);
    return HONE_OK;
}

static group take_worst(search *s)
{
    group *groups = s->unranked.items, *worst = groups;
    for (size_t i = 1; i < s->unranked.count; i++) {
        if (groups[i].error > worst->error)
            worst = &groups[i];
    }
    group taken = *worst;
    *worst = groups[--s->unranked.count];
    return taken;
}

/* A group has at least the error of any member, so only the worst one ever needs splitting. */
static hone_status rank(search *s, size_t count)
{
    while (s->ranked.count < count) {
        group worst = take_worst(s);
        if (worst.count == 1) {
            HN_PUSH(s->arena, s->ranked, worst.first);
            continue;
        }
        for (size_t part = 0; part < PARTS; part++) {
            size_t from = worst.count * part / PARTS, to = worst.count * (part + 1) / PARTS;
            if (from < to)
                HN_TRY(add_group(s, worst.first + from, to - from));
        }
    }
    return HONE_OK;
}

/* Keeps the first `count` of the ranking in float, but for the one at `excepted`. */
static void keep(search *s, size_t count, size_t excepted)
{
    for (size_t i = 0; i < s->problem->layer_count; i++)
        s->quantized[i] = true;
    for (size_t i = 0; i < count; i++)
        s->quantized[s->ranked.items[i]] = i == excepted;
}

static hone_status try_keeping(search *s, size_t count, size_t excepted, bool *meets)
{
    *meets = count == s->problem->layer_count && excepted >= count;
    if (*meets)
        return HONE_OK;
    keep(s, count, excepted);
    return s->problem->meets(s->problem->user, s->quantized, meets, s->err);
}

static bool is_known_to_fall_short(search *s, size_t count)
{
    keep(s, count, SIZE_MAX);
    return s->problem->falls_short && count < s->problem->layer_count &&
           s->problem->falls_short(s->problem->user, s->quantized);
}

/* Grows by half until it is enough, so that little is ranked in vain, and then bisects. A forecast
 * costs nothing and leads close to the end, so after one the steps start small again. */
static hone_status find_shortest_prefix(search *s, size_t *enough)
{
    size_t too_few = 0, forecast = 0, all = s->problem->layer_count;
    for (*enough = all + 1; *enough - too_few > 1;) {
        size_t step = forecast ? too_few - forecast + 1 : too_few / 2 + 1;
        size_t count = *enough > all ? too_few + step : (too_few + *enough) / 2;
        count = count < all ? count : all;
        HN_TRY(rank(s, count));
        bool meets = false;
        if (*enough > all && is_known_to_fall_short(s, count))
            forecast = count;
        else
            HN_TRY(try_keeping(s, count, SIZE_MAX, &meets));
        *(meets ? enough : &too_few) = count;
    }
    return HONE_OK;
}

/* A layer that is sensitive alone may not matter to the budget. The last is known to. */
static hone_status prune(search *s, size_t *count)
{
    size_t failures = 0;
    for (size_t i = *count - 1; i-- > 0 && failures < MOST_FAILED_PRUNINGS;) {
        bool meets;
        HN_TRY(try_keeping(s, *count, i, &meets));
        failures += !meets;
        if (meets) {
            size_t *excepted = &s->ranked.items[i];
            memmove(excepted, excepted + 1, (--*count - i) * sizeof *excepted);
        }
    }
    return HONE_OK;
}

hone_status hn_rank_layers(hn_arena *arena, const hn_ranking_problem *problem,
                           hn_ranked_layers *kept, hone_error *err)
{
    search s = {arena, problem, .quantized = HN_ARRAY(arena, bool, problem->layer_count),
                .err = err};
    HN_PUSH(arena, s.unranked, (group){0, problem->layer_count, NAN});
    size_t count;
    HN_TRY(find_shortest_prefix(&s, &count));
    HN_TRY(prune(&s, &count));
    *kept = s.ranked;
    kept->count = count;
    return HONE_OK;
}
