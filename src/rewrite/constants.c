/* The upkeep of initializers: dropping unused ones, merging equal ones, freeing replaced ones. */
#include "rewrite/engine.h"

/* Folding may cost a little room, for masks and tables, but never a share that a user would see. */
int64_t hn_growth_allowance(const hn_model *model)
{
    size_t stored = 0;
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_INITIALIZER (value, graph)
            stored += value->initializer ? value->initializer->size : 0;
    return (64 << 10) + (int64_t)(stored / 100);
}

typedef struct known {
    hn_value *value;
    struct known *next;
} known;

/* Returns an equal constant that `value`'s readers can see, or else remembers `value`. */
static hn_value *find_twin(hn_engine *e, hn_value *value)
{
    /* Large tensors are hashed by samples, so many may collide; they are not all compared. */
    const int most_compared = 16;
    uint64_t hash = hn_tensor_hash(value->initializer);
    known **list = (known **)hn_map_slot(&e->known_constants, HN_KEY(hash));
    int compared = 0;
    for (known *entry = *list; entry && compared < most_compared; entry = entry->next) {
        hn_value *twin = entry->value;
        if (twin->removed || twin->output_count || !hn_graph_within(value->graph, twin->graph))
            continue;
        if (hn_tensor_equal(twin->initializer, value->initializer))
            return twin;
        compared++;
    }
    while (*list && (*list)->value->removed)
        *list = (*list)->next;
    known *entry = HN_NEW(e->arena, known);
    *entry = (known){value, *list};
    *list = entry;
    return NULL;
}

static void tidy_constant(hn_engine *e, hn_value *value)
{
    const hn_rewrite_plan *plan = e->plan;
    if (value->is_input || value->output_count)
        return;
    if (!value->uses) {
        if (plan->dead_code && hn_journal_admit(e->journal, plan->dead_code, value))
            hn_value_remove_initializer(value);
        return;
    }
    if (!plan->duplicate_constants || !value->initializer || value->changed_at <= e->merged_at)
        return;
    hn_value *twin = find_twin(e, value);
    if (twin && hn_journal_admit(e->journal, plan->duplicate_constants, value)) {
        hn_value_redirect_readers(value, twin);
        hn_value_remove_initializer(value);
    }
}

void hn_tidy_constants(hn_engine *e)
{
    HN_EACH_GRAPH (graph, e->patch.model->graph)
        HN_EACH_INITIALIZER (value, graph)
            tidy_constant(e, value);
    e->merged_at = hn_model_tick(e->patch.model);
}

static bool holds(hn_bytes buffer, const hn_tensor *tensor)
{
    return tensor && (uintptr_t)tensor->data - (uintptr_t)buffer.data < buffer.size;
}

void hn_track_buffer(hn_engine *e, const hn_tensor *tensor)
{
    if (tensor->file || tensor->size < 8 * HN_LARGE_SIZE)
        return;
    for (size_t i = 0; i < e->buffers.count; i++)
        if (holds(e->buffers.items[i], tensor))
            return;
    HN_PUSH(e->arena, e->buffers, (hn_bytes){tensor->data, tensor->size});
    e->buffered_bytes += tensor->size;
}

static bool is_live(const hn_model *model, hn_bytes buffer)
{
    HN_EACH_GRAPH (graph, model->graph)
        HN_EACH_INITIALIZER (value, graph)
            if (holds(buffer, value->initializer))
                return true;
    return false;
}

/* A weight that several rules change in turn would otherwise stay in memory once for each. */
void hn_release_buffers(hn_engine *e)
{
    size_t kept = 0;
    for (size_t i = 0; i < e->buffers.count; i++) {
        hn_bytes buffer = e->buffers.items[i];
        if (is_live(e->patch.model, buffer))
            e->buffers.items[kept++] = buffer;
        else
            hn_arena_release(e->patch.model->arena, buffer.data);
    }
    e->buffers.count = kept;
    e->buffered_bytes = 0;
}
