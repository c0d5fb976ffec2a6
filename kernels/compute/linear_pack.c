/* Checking and packing the constants of a linear layer. */
#include <stdlib.h>
#include <string.h>

#include "compute/linear.h"

static size_t total_width(const hk_linear_settings *is, size_t parts)
{
    size_t total = 0;
    for (size_t i = 0; i < parts; i++)
        total += is->widths[i];
    return total;
}

hk_panel hk_panel_at(const hk_linear *layer, size_t index)
{
    const size_t *widths = layer->is.widths, columns = layer->variant->columns;
    size_t part = layer->is.gated ? index % 2 : 0, first = (index >> layer->is.gated) * columns;
    for (; first >= widths[part]; part++)
        first -= hk_round_up(widths[part], columns);
    return (hk_panel){part, first, hk_least(columns, widths[part] - first)};
}

/* One filter's codes, padded to whole groups. Returns what is wrong with them, or NULL. */
static const char *check_codes(const int8_t *codes, size_t depth, size_t run)
{
    int32_t largest_square = 0, largest_pair = 0;
    for (size_t k = 0; k < depth; k += 2) {
        int32_t pair = abs(codes[k] + codes[k + 1]);
        largest_pair = pair > largest_pair ? pair : largest_pair;
    }
    for (size_t top = 0; top < depth; top += run) {
        int32_t square = 0;
        for (size_t half = top; half < top + run; half += HK_SHORT_RUN)
            for (size_t k = 0; k < HK_SHORT_RUN; k++)
                square += codes[half + k] * codes[half + k];
        largest_square = square > largest_square ? square : largest_square;
    }
    if (largest_pair > HK_LARGEST_PAIR)
        return "two neighbouring weights add up to more than 128, so their products could overflow";
    if (largest_square > HK_WEIGHT_NORM * HK_WEIGHT_NORM)
        return "a run of weights has a norm above 170, so its sum could overflow";
    return NULL;
}

static void pack_bytes(hk_linear *layer, const int8_t *codes, size_t panel, size_t column)
{
    size_t run = layer->is.run, line = 4 * layer->variant->columns;
    uint8_t *out = layer->weights + panel * layer->panel_bytes + 4 * column;
    int32_t *start = &layer->starts[panel * layer->variant->columns + column];
    size_t at = panel * layer->groups * line + 4 * column;
    int zero_point = layer->is.zero_point + (layer->variant->signed_codes ? INT8_MIN : 0);
    for (size_t top = 0; top < layer->depth; top += 2 * run, at += line) {
        const int8_t *first = codes + top, *second = first + run;
        for (size_t k = 0; k < run; k += 2, out += line) {
            memcpy(out, first + k, 2);
            memcpy(out + 2, second + k, 2);
        }
        uint16_t lanes[2];
        for (size_t lane = 0; lane < 2; lane++) {
            int32_t sum = 0;
            for (size_t half = 0; half < run; half += HK_SHORT_RUN)
                for (size_t k = 0; k < HK_SHORT_RUN; k++)
                    sum += first[lane * run + half + k];
            *start -= zero_point * sum;
            lanes[lane] = (uint16_t)(-zero_point * sum);
        }
        if (layer->run_starts)
            memcpy(layer->run_starts + at, lanes, sizeof lanes);
    }
}

/* A block of a panel is four lines, then the scales, then the zero points. A column's four bytes in
 * a line hold four inputs in their low halves, and the next four in their high ones. */
static void pack_nibbles(const hk_linear *layer, const hk_linear_constants constants, size_t filter,
                         uint8_t *panel, size_t column)
{
    size_t columns = layer->variant->columns, blocks = layer->groups;
    const uint8_t *codes = (const uint8_t *)constants[HK_CODES] + filter * blocks * (HK_BLOCK / 2);
    const uint8_t *scales = (const uint8_t *)constants[HK_SCALES] + filter * blocks * sizeof(float);
    const uint8_t *zeros = (const uint8_t *)constants[HK_ZERO_POINTS] + filter * ((blocks + 1) / 2);
    for (size_t block = 0; block < blocks; block++) {
        for (size_t line = 0; line < HK_BLOCK / 8; line++, codes += 4, panel += 4 * columns) {
            uint8_t *out = panel + 4 * column;
            for (size_t i = 0; i < 2; i++) {
                out[2 * i] = (uint8_t)((codes[i] & 0x0F) | codes[i + 2] << 4);
                out[2 * i + 1] = (uint8_t)(codes[i] >> 4 | (codes[i + 2] & 0xF0));
            }
        }
        memcpy(panel + column * sizeof(float), scales + block * sizeof(float), sizeof(float));
        panel += columns * sizeof(float);
        panel[column] = zeros[block / 2] >> (block % 2 * 4) & 0x0F;
        panel += columns;
    }
}

static const char *pack_panel(hk_linear *layer, const hk_linear_constants constants, size_t index,
                              int8_t *padded)
{
    const hk_linear_settings *is = &layer->is;
    hk_panel panel = hk_panel_at(layer, index);
    size_t columns = layer->variant->columns, at = index * columns;
    size_t first = total_width(is, panel.part) + panel.first;
    hk_copy_floats(layer->scales + at, is->nibbles ? NULL : constants[HK_SCALES], first,
                   panel.width);
    hk_copy_floats(layer->bias + at, constants[HK_BIAS], first, panel.width);
    for (size_t i = 0; i < is->float_count; i++)
        hk_copy_floats(layer->float_weights + i * layer->panels * columns + at,
                       constants[HK_FLOAT_WEIGHTS], i * total_width(is, is->parts) + first,
                       panel.width);
    uint8_t *weights = layer->weights + index * layer->panel_bytes;
    for (size_t i = 0; i < panel.width; i++) {
        if (is->nibbles) {
            pack_nibbles(layer, constants, first + i, weights, i);
            continue;
        }
        memcpy(padded, (const int8_t *)constants[HK_CODES] + (first + i) * is->inputs, is->inputs);
        const char *problem = check_codes(padded, layer->depth, is->run);
        if (problem)
            return problem;
        pack_bytes(layer, padded, index, i);
    }
    return NULL;
}

static void lay_out(hk_linear *layer)
{
    const hk_linear_settings *is = &layer->is;
    size_t columns = layer->variant->columns;
    layer->group = is->nibbles ? HK_BLOCK : 2 * is->run;
    layer->groups = hk_pieces(is->inputs, layer->group);
    layer->depth = layer->groups * layer->group;
    layer->token_bytes = is->nibbles ? sizeof(hk_token_block) : layer->group;
    size_t group_bytes = is->nibbles ? HK_BLOCK / 2 + sizeof(float) + 1 : layer->group;
    layer->panel_bytes = hk_round_up(layer->groups * group_bytes * columns, HK_CACHE_LINE);
    for (size_t i = 0; i < is->parts; i++)
        layer->panels += hk_pieces(is->widths[i], columns);
}

const char *hk_linear_pack(hk_linear *layer, const hk_variant *variant, hk_linear_settings settings,
                           const hk_linear_constants constants)
{
    *layer = (hk_linear){settings, .variant = variant};
    lay_out(layer);
    size_t by_column = layer->panels * variant->columns * sizeof(float);
    size_t by_input = layer->depth * sizeof(float);
    /* What is fetched ahead, past the last panel, must still lie within. */
    size_t weights = (layer->panels + 2) * layer->panel_bytes + (size_t)2 * HK_FAR_AHEAD;
    bool has_runs = variant->narrow_sums && !settings.nibbles;
    size_t run_starts = has_runs ? (layer->panels + 2) * layer->groups * 4 * variant->columns : 0;
    size_t rest = (3 + settings.float_count) * by_column + 5 * by_input;
    layer->memory = calloc(1, HK_CACHE_LINE + weights + run_starts + rest);
    if (!layer->memory)
        return "there is not enough memory for its weights";
    uint8_t *memory = hk_aligned(layer->memory);
    layer->weights = hk_take(&memory, weights);
    layer->run_starts = has_runs ? hk_take(&memory, run_starts) : NULL;
    layer->scales = hk_take(&memory, by_column);
    layer->bias = hk_take(&memory, by_column);
    layer->starts = hk_take(&memory, by_column);
    layer->float_weights = hk_take(&memory, settings.float_count * by_column);
    float **rows[] = {&layer->norm_scale, &layer->norm_shift, &layer->gains, &layer->offsets};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        *rows[i] = hk_take(&memory, by_input);
        hk_copy_floats(*rows[i], constants[HK_NORM_SCALE + i], 0, settings.inputs);
    }
    if (!constants[HK_GAINS])
        layer->gains = layer->offsets = NULL;
    /* What is left of the memory holds each filter in turn, padded with zeros. */
    const char *problem = NULL;
    for (size_t i = 0; i < layer->panels && !problem; i++)
        problem = pack_panel(layer, constants, i, (int8_t *)memory);
    return problem;
}

void hk_linear_free(hk_linear *layer)
{
    free(layer->memory);
}
