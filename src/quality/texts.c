#include "quality/texts.h"

#include "data/batch.h"
#include "tensor/layout.h"

/* Its outputs but for the cache, as if it had run alone. */
static hn_record row_of(hn_arena *arena, hn_stepping stepping, const hn_record *outputs,
                        size_t rows, size_t row)
{
    hn_record own = {0};
    for (size_t i = 0; i < outputs->count; i++) {
        const char *name = outputs->items[i].name;
        const hn_tensor *tensor = hn_record_tensor(outputs, name);
        if (tensor && tensor->rank && tensor->dims[0] == (int64_t)rows &&
            !hn_feedback_find(stepping.feedback, name))
            own = hn_record_with(arena, &own, name,
                                 hn_tensor_slice(arena, tensor, 0, (int64_t)row, 1));
    }
    return own;
}

typedef struct batch {
    HN_VEC(hn_record) parts;
    hn_picks picks;
    int64_t *tokens; /* by part, and then by step */
    int64_t steps;
} batch;

static bool draw_step(hn_arena *arena, hn_stepping stepping, const batch *b, int64_t step,
                      const hn_record *outputs, int64_t *next)
{
    for (size_t row = 0; row < b->parts.count; row++) {
        hn_record own = row_of(arena, stepping, outputs, b->parts.count, row);
        const int64_t *token = hn_decoder_draw(arena, stepping.decoder, &b->parts.items[row], &own,
                                               hn_seed_of_token(b->picks.items[row], step));
        if (!token)
            return false;
        b->tokens[row * (size_t)b->steps + (size_t)step] = next[row] = *token;
    }
    return true;
}

static bool draw_all(hn_arena *arena, hn_runner *original, hn_stepping stepping, const batch *b,
                     hn_record text)
{
    const hn_decoder *decoder = stepping.decoder;
    int64_t *next = HN_ARRAY(arena, int64_t, b->parts.count);
    hn_arena *latest = NULL;
    hn_step step = {.inputs = text};
    hn_record outputs = {0};
    bool goes_on = true;
    for (int64_t i = 0; goes_on && i < b->steps; i++) {
        hn_arena *own = hn_arena_new();
        hn_record previous = outputs;
        goes_on = hn_step_run(own, original, stepping.feedback, &step, &previous, &outputs, NULL) ==
                      HONE_OK &&
                  draw_step(own, stepping, b, i, &outputs, next);
        hn_arena_free(latest);
        latest = own;
        text = hn_decoder_append(arena, decoder, &text, next);
        int64_t end = hn_decoder_token_count(decoder, &text);
        step = (hn_step){hn_decoder_window(arena, decoder, &text, end - 1, end), .continues = true};
    }
    hn_arena_free(latest);
    return goes_on;
}

/* Each is one text with a cache, and all have the same lengths. */
static bool suits(const hn_decoder *decoder, const batch *b, const hn_record *text)
{
    const hn_record *first = b->parts.count ? b->parts.items : text;
    return hn_record_tensor(text, decoder->tokens->name)->dims[0] == 1 &&
           hn_decoder_cache_length(decoder, text) > 0 &&
           hn_decoder_cache_length(decoder, text) == hn_decoder_cache_length(decoder, first) &&
           hn_decoder_token_count(decoder, text) == hn_decoder_token_count(decoder, first);
}

void hn_draw_texts(hn_runner *original, hn_stepping stepping, hn_samples *samples, hn_picks picks,
                   hn_map *texts)
{
    enum { FEWEST_WORTH_A_BATCH = 3 };
    const hn_decoder *decoder = stepping.decoder;
    if (!decoder || !decoder->reads_prompts || original->draws_noise)
        return;
    hn_arena *arena = hn_arena_new();
    batch b = {0};
    for (size_t i = 0; i < picks.count; i++) {
        hn_record text;
        if (hn_samples_get(samples, picks.items[i], arena, &text, NULL) != HONE_OK)
            continue;
        text = hn_decoder_trim(arena, decoder, &text);
        if (suits(decoder, &b, &text)) {
            HN_PUSH(arena, b.parts, text);
            HN_PUSH(arena, b.picks, picks.items[i]);
        }
    }
    hn_record joined;
    if (b.parts.count >= FEWEST_WORTH_A_BATCH &&
        hn_batch_join(arena, hn_samples_inputs(samples), b.parts.items, b.parts.count, &joined)) {
        b.steps = hn_tokens_to_draw(decoder, b.parts.items);
        b.tokens = HN_ARRAY(texts->arena, int64_t, b.parts.count * (size_t)b.steps);
        size_t drawn = draw_all(arena, original, stepping, &b, joined) ? b.parts.count : 0;
        for (size_t row = 0; row < drawn; row++)
            *hn_map_slot(texts, HN_KEY(b.picks.items[row])) = b.tokens + row * (size_t)b.steps;
    }
    hn_arena_free(arena);
}
