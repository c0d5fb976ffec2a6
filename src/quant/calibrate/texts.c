#include "quant/calibrate/texts.h"

#include "data/batch.h"

/* A batch takes little longer than one text, since reading the weights is most of the work. */
enum { MOST_TEXTS = 64, FEWEST_TEXTS = 16, ENOUGH_TOKENS = 2048 };

void hn_seeds_add(hn_arena *arena, hn_seeds *seeds, const hn_samples *samples,
                  const hn_record *inputs)
{
    const hn_decoder *decoder = hn_samples_decoder(samples);
    if (!decoder)
        return;
    hn_arena *scratch = hn_arena_new();
    hn_record text = hn_decoder_trim(scratch, decoder, inputs), copy = {0};
    if (hn_decoder_cache_length(decoder, &text) == 0)
        seeds->tokens += (size_t)hn_decoder_token_count(decoder, &text);
    text = hn_decoder_prompt(scratch, decoder, &text);
    for (size_t i = 0; seeds->prompts.count < MOST_TEXTS && i < text.count; i++)
        HN_PUSH(arena, copy,
                (hn_entry){hn_strdup(arena, text.items[i].name),
                           hn_datum_copy(arena, &text.items[i].datum)});
    if (copy.count)
        HN_PUSH(arena, seeds->prompts, copy);
    hn_arena_free(scratch);
}

/* The next token of each row, on the cache that `outputs` hold. */
static bool next_inputs(hn_arena *arena, const hn_decoder *decoder, hn_record *text,
                        const hn_record *outputs, uint64_t seed, hn_record *inputs)
{
    const int64_t *tokens = hn_decoder_draw(arena, decoder, text, outputs, seed);
    if (!tokens)
        return false;
    *text = hn_decoder_append(arena, decoder, text, tokens);
    int64_t end = hn_decoder_token_count(decoder, text);
    *inputs = hn_decoder_window(arena, decoder, text, end - 1, end);
    for (size_t i = 0; i < decoder->cache.count; i++) {
        const hn_tensor *cache = hn_record_tensor(outputs, decoder->cache.items[i].output);
        if (!cache)
            return false;
        *inputs = hn_record_with(arena, inputs, decoder->cache.items[i].input->name, cache);
    }
    return true;
}

static void write_text(const hn_decoder *decoder, hn_record text, size_t number, int steps,
                       hn_session *session)
{
    hn_arena *arena = hn_arena_new(), *previous = NULL;
    hn_record inputs = text, outputs;
    bool goes_on = true;
    for (int step = 0; goes_on && step < steps; step++) {
        hn_arena *latest = hn_arena_new();
        goes_on =
            hn_session_run(session, &inputs, latest, &outputs, NULL) == HONE_OK &&
            next_inputs(arena, decoder, &text, &outputs, number << 16 | (size_t)step, &inputs);
        hn_arena_free(previous);
        previous = latest;
    }
    hn_arena_free(previous);
    hn_arena_free(arena);
}

void hn_write_texts(const hn_seeds *seeds, const hn_samples *samples, int steps,
                    hn_session *session)
{
    size_t given = seeds->prompts.count;
    if (given == 0 || seeds->tokens >= ENOUGH_TOKENS)
        return;
    hn_arena *arena = hn_arena_new();
    size_t count = 2 * given < FEWEST_TEXTS ? FEWEST_TEXTS
                   : 2 * given < MOST_TEXTS ? 2 * given
                                            : MOST_TEXTS;
    hn_record *prompts = HN_ARRAY(arena, hn_record, count), batch;
    for (size_t i = 0; i < count; i++)
        prompts[i] = seeds->prompts.items[i % given];
    const hn_decoder *decoder = hn_samples_decoder(samples);
    if (hn_batch_join(arena, hn_samples_inputs(samples), prompts, count, &batch))
        write_text(decoder, batch, 0, steps, session);
    else
        for (size_t i = 0; i < FEWEST_TEXTS; i++)
            write_text(decoder, prompts[i], i, steps, session);
    hn_arena_free(arena);
}
