/* Running a linear layer: its tokens are quantized, and then multiplied tile by tile. */
#include "compute/linear.h"

/* The tokens that pass over each panel together stay within the second cache of any processor. */
enum { BAND_BYTES = 400 << 10 };

enum { MOST_TOKEN_TASKS = 32, PRODUCT_TASKS = 64 };

typedef struct job {
    const hk_linear *layer;
    const hk_linear_call *call;
    size_t tiles, tile_bytes;
    size_t tiles_a_task;                        /* as they are quantized */
    size_t tiles_a_band, panels_a_task, strips; /* a task multiplies a band by a strip of panels */
    uint8_t *tokens;
    float *prepared, *steps, *float_inputs;
} job;

static void quantize_tokens(void *context, size_t task)
{
    const job *j = context;
    const hk_linear *layer = j->layer;
    const hk_variant *variant = layer->variant;
    size_t rows = variant->rows, inputs = layer->is.inputs, floats = layer->is.float_count;
    size_t first = task * j->tiles_a_task * rows;
    size_t end = hk_least(first + j->tiles_a_task * rows, j->call->tokens);
    float *x = j->prepared + task * layer->depth, *normalized = j->call->normalized;
    for (size_t i = first; i < end; i++) {
        uint8_t *codes = j->tokens + i / rows * j->tile_bytes + i % rows * layer->token_bytes;
        variant->prepare_token(layer, j->call->x + i * inputs,
                               normalized ? normalized + i * inputs : NULL, x);
        for (size_t k = 0; k < floats; k++)
            j->float_inputs[i * floats + k] = x[layer->is.float_inputs[k]];
        if (layer->is.nibbles)
            variant->quantize_blocks(layer, x, codes);
        else
            j->steps[i] = variant->quantize_token(layer, x, codes);
    }
}

static void multiply_panel(const job *j, size_t index, size_t first_tile, size_t tiles)
{
    const hk_linear *layer = j->layer;
    const hk_variant *variant = layer->variant;
    const hk_linear_call *call = j->call;
    hk_panel panel = hk_panel_at(layer, index);
    bool is_gated = layer->is.gated && panel.part == 1;
    size_t share = layer->panel_bytes / j->tiles_a_band;
    hk_tile tile = {layer,
                    .columns = panel.width,
                    .packed_column = index * variant->columns,
                    .panel = layer->weights + index * layer->panel_bytes,
                    .ahead = j->tiles == 1 ? HK_FAR_AHEAD : HK_NEAR_AHEAD,
                    .next_step = j->tiles == 1 ? 0 : hk_pieces(share, layer->groups),
                    .activates = !is_gated,
                    .stride = layer->is.widths[panel.part]};
    for (size_t i = 0; i < tiles; i++) {
        size_t row = (first_tile + i) * variant->rows, at = row * tile.stride + panel.first;
        tile.rows = hk_least(variant->rows, call->tokens - row);
        tile.tokens = j->tokens + (first_tile + i) * j->tile_bytes;
        tile.steps = j->steps + row;
        tile.float_inputs = j->float_inputs + row * layer->is.float_count;
        tile.next = tile.panel + layer->panel_bytes + i * share;
        tile.out = call->results[is_gated ? 0 : panel.part] + at;
        tile.factor = is_gated ? tile.out : NULL;
        tile.residual = call->residual ? call->residual + at : NULL;
        (layer->is.nibbles ? variant->multiply_nibbles : variant->multiply_bytes)(&tile);
    }
}

static void multiply_strip(void *context, size_t task)
{
    const job *j = context;
    size_t first_tile = task / j->strips * j->tiles_a_band;
    size_t first = task % j->strips * j->panels_a_task;
    for (size_t i = first; i < hk_least(first + j->panels_a_task, j->layer->panels); i++)
        multiply_panel(j, i, first_tile, hk_least(j->tiles_a_band, j->tiles - first_tile));
}

bool hk_linear_run(const hk_linear *layer, const hk_linear_call *call, const hk_host *host)
{
    if (call->tokens == 0)
        return true;
    size_t rows = layer->variant->rows;
    job j = {layer, call, hk_pieces(call->tokens, rows),
             .tile_bytes = rows * layer->groups * layer->token_bytes};
    j.tiles_a_task = hk_pieces(j.tiles, MOST_TOKEN_TASKS);
    size_t token_tasks = hk_pieces(j.tiles, j.tiles_a_task);
    j.tiles_a_band = hk_pieces(j.tiles, hk_pieces(j.tiles * j.tile_bytes, BAND_BYTES));
    size_t bands = hk_pieces(j.tiles, j.tiles_a_band);
    /* An even number, so that a gate and what it multiplies are in one task. */
    j.panels_a_task = hk_round_up(hk_pieces(layer->panels, hk_pieces(PRODUCT_TASKS, bands)), 2);
    j.strips = hk_pieces(layer->panels, j.panels_a_task);

    size_t codes = hk_round_up(j.tiles * j.tile_bytes, HK_CACHE_LINE);
    size_t floats = token_tasks * layer->depth + call->tokens * (1 + layer->is.float_count);
    void *memory = host->scratch(host->user, HK_CACHE_LINE + codes + floats * sizeof(float));
    if (!memory)
        return false;
    j.tokens = hk_aligned(memory);
    j.prepared = (void *)(j.tokens + codes);
    j.steps = j.prepared + token_tasks * layer->depth;
    j.float_inputs = j.steps + call->tokens;

    const double cost_of_quantizing = 32; /* an element, in multiplications */
    double elements = (double)call->tokens * (double)layer->depth;
    hk_run_tasks(host, quantize_tokens, token_tasks, &j, elements * cost_of_quantizing);
    /* A tile of few rows waits for its weights as long as a full one. */
    double products =
        (double)(j.tiles * rows * layer->depth) * (double)(layer->panels * layer->variant->columns);
    hk_run_tasks(host, multiply_strip, bands * j.strips, &j, products);
    return true;
}
