/* A model, or a tensor by itself, as protobuf. */
#include "../fuzz.h"
#include "format/format.h"
#include "infer/infer.h"
#include "ir/check.h"
#include "ir/clone.h"
#include "ir/order.h"

const bool fuzz_reads_words = false;

void fuzz(hn_arena *arena, hn_bytes input)
{
    const hn_tensor *tensor;
    (void)hn_tensor_decode(arena, input, &tensor, NULL, NULL);

    hn_model *model;
    if (hn_model_from_memory(input, NULL, &model, NULL) != HONE_OK)
        return;
    hn_model *clone = hn_model_clone(model);
    fuzz_round_trip(arena, clone);
    if (hn_model_check(clone, NULL) == HONE_OK && hn_graph_sort(clone->graph, NULL) == HONE_OK)
        (void)hn_infer_model(clone, NULL);
    hn_model_free(clone);
    hn_model_free(model);
}
