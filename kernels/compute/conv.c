/* Running a convolution: its tokens are cut into blocks, and its filters into parts. */
#include "compute/conv.h"

#include "compute/blocks.h"

/* A block's tokens stay within the second cache of any processor. With fewer than the least, a
 * block would wait for its weights. */
enum { BLOCK_BYTES = 240 << 10, FEWEST_TOKENS = 24, MOST_TOKENS = 100 };

/* Weights of this size stay in that cache too, so a tile goes through them all. */
enum { SMALL_WEIGHTS = 160 << 10 };

/* So many tasks keep all threads busy to the end, and none is worth fewer multiplications. */
enum { ENOUGH_TASKS = 32, LEAST_WORK = 1 << 17 };

/* The outputs that share one copy of an area. */
enum { AREA_OUTPUTS = 512 };

typedef struct job {
    hk_block block; /* what all blocks share */
    /* A unit is a token, a square or a row. A block lies within one stretch of them. */
    size_t units, stretch, units_a_block, panels_a_part;
    size_t steps_at, work_at; /* in a thread's memory */
} job;

/* What a thread's memory holds. */
typedef struct needs {
    size_t token_bytes, steps, work_bytes;
} needs;

static hk_block block_at(const job *j, size_t index, uint8_t *memory)
{
    hk_block block = j->block;
    size_t groups = block.layer->groups, in_stretch = hk_pieces(j->stretch, j->units_a_block);
    size_t first = index / groups % in_stretch * j->units_a_block;
    block.group = index % groups;
    block.first = index / groups / in_stretch * j->stretch + first;
    block.count = hk_least(j->units_a_block, j->stretch - first);
    block.tokens = memory;
    block.steps = (void *)(memory + j->steps_at);
    block.work = memory + j->work_at;
    return block;
}

static void pack(const void *context, size_t index, uint8_t *memory)
{
    hk_block block = block_at(context, index, memory);
    block.layer->variant->conv[block.layer->method].pack(&block);
}

static void multiply(const void *context, size_t index, size_t part, uint8_t *memory)
{
    const job *j = context;
    hk_block block = block_at(j, index, memory);
    const hk_conv *layer = block.layer;
    size_t first = part * j->panels_a_part, end = hk_least(first + j->panels_a_part, layer->panels);
    layer->variant->conv[layer->method].multiply(&block, first, end);
}

static needs plan_channels(job *j, const hk_conv *layer, const hk_sweep *sweep)
{
    j->stretch = j->units = sweep->batch * sweep->down.outputs;
    j->units_a_block = hk_pieces(LEAST_WORK, sweep->across.outputs * layer->filters * layer->depth);
    return (needs){.work_bytes = layer->is.taps * HK_STRIP * sizeof(float *)};
}

static size_t even_share(size_t count, size_t most)
{
    return hk_pieces(count, hk_pieces(count, most));
}

/* An area's step must not depend on the batch or the processor, so its size goes by the picture. */
static needs plan_areas(job *j, const hk_conv *layer, const hk_sweep *sweep)
{
    size_t height = sweep->down.outputs, width = sweep->across.outputs;
    size_t columns = even_share(width, AREA_OUTPUTS);
    size_t rows = columns < width ? 1 : even_share(height, AREA_OUTPUTS / width);
    j->units = sweep->batch * height * width;
    j->stretch = columns < width ? width : height * width;
    j->units_a_block = rows * columns;
    size_t area = hk_reach(&sweep->down, rows) * hk_reach(&sweep->across, columns) * layer->inputs;
    return (needs){(area + layer->variant->columns) * sizeof(float), layer->variant->rows,
                   layer->lines * sizeof(size_t)};
}

static bool reads_in_place(const hk_conv *layer, const hk_conv_call *call)
{
    const hk_axis *down = &call->sweep.down, *across = &call->sweep.across;
    size_t rows = hk_pieces(down->inputs, down->stride);
    size_t columns = hk_pieces(across->inputs, across->stride);
    if (layer->is.taps > 1 || layer->is.squeezes || down->before || across->before ||
        down->outputs > rows || across->outputs > columns)
        return false;
    /* Floats are multiplied where they lie, so they must be evenly spaced. */
    if (layer->is.arithmetic == HK_IN_FLOATS)
        return down->stride * across->stride == 1;
    return layer->depth == layer->padded_depth || call->gate || layer->gains;
}

static needs plan_tokens(job *j, const hk_conv *layer, const hk_sweep *sweep)
{
    static const size_t element_bytes[] = {
        [HK_IN_FLOATS] = 4, [HK_IN_WORDS] = 2, [HK_IN_BYTES] = 1};
    hk_block *block = &j->block;
    size_t rows = layer->variant->rows, columns = layer->variant->columns, points = layer->points;
    size_t side = layer->method == HK_BY_SQUARES         ? HK_SQUARE_OUTPUTS
                  : layer->method == HK_BY_SMALL_SQUARES ? HK_SMALL_OUTPUTS
                                                         : 1;
    j->stretch = j->units = sweep->batch * hk_pieces(sweep->down.outputs, side) *
                            hk_pieces(sweep->across.outputs, side);
    block->in_place = reads_in_place(layer, block->call);
    block->is_small = layer->panels * layer->panel_bytes <= SMALL_WEIGHTS;
    block->token_bytes =
        hk_round_up(layer->padded_depth, columns) * element_bytes[layer->is.arithmetic];

    size_t most = hk_least(BLOCK_BYTES / (points * block->token_bytes), MOST_TOKENS);
    most = most < FEWEST_TOKENS || layer->method == HK_BY_SQUARES ? FEWEST_TOKENS : most;
    j->units_a_block = rows * even_share(hk_pieces(j->units, rows), hk_pieces(most, rows));
    /* An odd number of cache lines, so that the points do not crowd into a few of its sets. */
    block->point_bytes =
        (hk_pieces(j->units_a_block * block->token_bytes, HK_CACHE_LINE) | 1) * HK_CACHE_LINE;
    /* It holds tokens before they are rounded, and later the products of the points. */
    size_t unrounded =
        (points > 1 ? points : hk_tokens_together(layer)) * (layer->padded_depth + columns);
    size_t products = j->units_a_block * points * columns;
    return (needs){points * block->point_bytes + HK_CACHE_LINE, j->units_a_block * points,
                   (unrounded > products ? unrounded : products) * sizeof(float)};
}

bool hk_conv_run(const hk_conv *layer, const hk_conv_call *call, const hk_host *host)
{
    const hk_sweep *sweep = &call->sweep;
    if (sweep->batch == 0 || sweep->down.outputs == 0 || sweep->across.outputs == 0)
        return true;
    job j = {.block = {layer, .call = call}};
    bool by_channel = layer->method == HK_BY_CHANNEL;
    needs n = (by_channel                    ? plan_channels
               : layer->method == HK_BY_AREA ? plan_areas
                                             : plan_tokens)(&j, layer, sweep);
    j.steps_at = hk_round_up(n.token_bytes, HK_CACHE_LINE);
    j.work_at = j.steps_at + hk_round_up(n.steps * sizeof(float), HK_CACHE_LINE);

    size_t blocks = j.units / j.stretch * hk_pieces(j.stretch, j.units_a_block) * layer->groups;
    size_t tokens = j.units_a_block * (by_channel ? sweep->across.outputs : layer->points);
    size_t work = tokens * layer->depth * layer->panels * layer->variant->columns;
    size_t parts =
        hk_least(hk_pieces(ENOUGH_TASKS, blocks), hk_pieces(work, (size_t)2 * LEAST_WORK));
    j.panels_a_part = hk_pieces(layer->panels, by_channel ? 1 : parts);
    return hk_run_blocks(host, (hk_blocks){blocks, hk_pieces(layer->panels, j.panels_a_part),
                                           j.work_at + n.work_bytes, (double)blocks * (double)work,
                                           &j, by_channel ? NULL : pack, multiply});
}
