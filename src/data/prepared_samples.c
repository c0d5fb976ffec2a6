#include "data/prepared_samples.h"

#include "data/held_samples.h"

typedef struct {
    const hn_prepared_samples *prepared;
    const hn_model_inputs *inputs;
} source;

static hone_status read_sample(void *state, size_t index, hn_arena *arena, hn_record *out,
                               hone_error *err)
{
    const source *from = state;
    json_t *question = hn_question(arena, "sample");
    hn_put_int(question, "index", (int64_t)index);
    hn_answer answer;
    HN_TRY(hn_ask(from->prepared->helper, arena, question, NULL, &answer, err));
    return hn_fit_sample(arena, &answer.tensors, from->inputs, index, out, err);
}

hn_dataset hn_prepared_dataset(hn_arena *arena, const hn_prepared_samples *prepared,
                               const hn_model_inputs *inputs)
{
    return (hn_dataset){.count = prepared->count,
                        .rows = prepared->count,
                        .batch = 1,
                        .source = HN_COPY(arena, source, (&(source){prepared, inputs}), 1),
                        .read = read_sample,
                        .images = prepared->pictures,
                        .typical = prepared->typical};
}
