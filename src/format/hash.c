#include "format/hash.h"

#include "format/format.h"

/* Weights are hashed where they lie, and so stay out of the encoding. */
static bool hash_tensor(void *user, const hn_value *owner, const hn_tensor *tensor,
                        hn_external_place *place)
{
    (void)owner;
    uint64_t *hash = user;
    *hash = hn_hash(tensor->data, tensor->size, *hash);
    *place = (hn_external_place){"", 0};
    return true;
}

hone_status hn_hash_model(const hn_model *model, uint64_t *out, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    uint64_t weights = 0;
    hn_bytes graph;
    hone_status status = hn_model_encode(scratch, model, hash_tensor, &weights, &graph, err);
    *out = hn_hash(graph.data, graph.size, weights);
    hn_arena_free(scratch);
    return status;
}
