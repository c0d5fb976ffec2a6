#include "compute/attention.h"

#include <string.h>

/* Packing a head takes longer than this many queries take in float. */
enum { MOST_QUERIES_IN_FLOAT = 2 };

enum { TILES_A_TASK = 8 };

typedef struct job {
    const hk_variant *variant;
    const hk_attention_call *call;
    bool packs;
    size_t padded_keys, key_words, value_words; /* the last two of one head */
    size_t rows_a_task, tasks_a_head;
    uint8_t *packed;
} job;

static const float *head_of(hk_view view, size_t sample, size_t head)
{
    return view.data + sample * view.batch + head * view.head;
}

static size_t head_bytes(const job *j)
{
    return (j->key_words + j->value_words + 2 * j->padded_keys) * sizeof(int32_t);
}

/* `index` counts the shared heads of all samples. */
static hk_head head_at(const job *j, size_t index)
{
    const hk_attention_call *c = j->call;
    hk_head head = {c->past + c->keys, c->size, .value_size = c->value_size};
    size_t sample = index / c->shared_heads, shared = index % c->shared_heads;
    head.key = c->has_cache ? c->present_key + index * head.keys * c->size
                            : head_of(c->key, sample, shared);
    head.value = c->has_cache ? c->present_value + index * head.keys * c->value_size
                              : head_of(c->value, sample, shared);
    head.key_stride = c->has_cache ? c->size : c->key.row;
    head.value_stride = c->has_cache ? c->value_size : c->value.row;
    if (j->packs) {
        head.packed_keys = (void *)(j->packed + index * head_bytes(j));
        head.packed_values = head.packed_keys + j->key_words;
        head.key_steps = (void *)(head.packed_values + j->value_words);
        head.value_steps = head.key_steps + j->padded_keys;
    }
    return head;
}

static void extend_cache(const hk_attention_call *c, size_t index, const float *past, hk_view fresh,
                         size_t size, float *present)
{
    present += index * (c->past + c->keys) * size;
    if (c->past)
        memcpy(present, past + index * c->past * size, c->past * size * sizeof(float));
    for (size_t i = 0; i < c->keys; i++)
        memcpy(present + (c->past + i) * size,
               head_of(fresh, index / c->shared_heads, index % c->shared_heads) + i * fresh.row,
               size * sizeof(float));
}

static void attend(void *context, size_t task)
{
    const job *j = context;
    const hk_attention_call *c = j->call;
    size_t sample = task / j->tasks_a_head / c->heads, own = task / j->tasks_a_head % c->heads;
    hk_head head = head_at(j, sample * c->shared_heads + own / (c->heads / c->shared_heads));
    size_t first = task % j->tasks_a_head * j->rows_a_task, rows = j->packs ? j->variant->rows : 1;
    size_t end = hk_least(first + j->rows_a_task, c->queries), width = c->heads * c->value_size;
    for (size_t row = first; row < end; row += rows) {
        hk_queries queries = {hk_least(rows, end - row),
                              hk_least(rows, c->queries - hk_least(row + rows, c->queries)),
                              c->scale,
                              head_of(c->query, sample, own) + row * c->query.row,
                              c->mask.data ? head_of(c->mask, sample, own) + row * c->mask.row
                                           : NULL,
                              c->result + (sample * c->queries + row) * width + own * c->value_size,
                              c->query.row,
                              c->mask.row,
                              width};
        (j->packs ? j->variant->attend_packed : j->variant->attend_in_float)(&head, &queries);
    }
}

/* Without packing, its queries follow at once, while the head is in the cache. */
static void prepare_head(void *context, size_t index)
{
    const job *j = context;
    const hk_attention_call *c = j->call;
    if (c->has_cache && c->past + c->keys > 0) {
        extend_cache(c, index, c->past_key, c->key, c->size, c->present_key);
        extend_cache(c, index, c->past_value, c->value, c->value_size, c->present_value);
    }
    if (j->packs) {
        hk_head head = head_at(j, index);
        j->variant->pack_head(&head);
        return;
    }
    size_t tasks = c->heads / c->shared_heads * j->tasks_a_head;
    for (size_t i = 0; i < tasks; i++)
        attend(context, index * tasks + i);
}

bool hk_attention_run(const hk_variant *variant, const hk_attention_call *call, const hk_host *host)
{
    size_t keys = call->past + call->keys, shared = call->batch * call->shared_heads;
    size_t results = call->batch * call->queries * call->heads * call->value_size;
    if (keys == 0 && results > 0) /* a sum of no values */
        memset(call->result, 0, results * sizeof(float));
    if (keys == 0 || shared == 0)
        return true;
    job j = {variant, call, call->queries > MOST_QUERIES_IN_FLOAT,
             .padded_keys = hk_round_up(keys, variant->columns),
             .rows_a_task = TILES_A_TASK * variant->rows};
    j.key_words = j.padded_keys * hk_pieces(call->size, 2);
    j.value_words = j.padded_keys / 2 * hk_round_up(call->value_size, variant->columns);
    j.tasks_a_head = hk_pieces(call->queries, j.rows_a_task);
    if (j.packs) {
        void *memory = host->scratch(host->user, HK_CACHE_LINE + shared * head_bytes(&j));
        if (!memory)
            return false;
        j.packed = hk_aligned(memory);
    }
    const double cost_of_preparing = 16; /* an element, in multiplications */
    double elements = (double)keys * (double)(call->size + call->value_size);
    hk_run_tasks(host, prepare_head, shared, &j, (double)shared * elements * cost_of_preparing);
    if (j.packs)
        hk_run_tasks(host, attend, call->batch * call->heads * j.tasks_a_head, &j,
                     (double)(call->batch * call->heads * call->queries) * elements);
    return true;
}
