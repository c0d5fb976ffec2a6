#include "data/generate/fill.h"

#include <math.h>

#include "tensor/layout.h"

/* SplitMix64. */
static uint64_t random_bits(hn_filling *f)
{
    uint64_t bits = f->state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

static int64_t random_between(hn_filling *f, int64_t low, int64_t high)
{
    return high > low ? low + (int64_t)(random_bits(f) % ((uint64_t)(high - low) + 1)) : low;
}

/* In (0, 1]. */
static double random_share(hn_filling *f)
{
    return (double)((random_bits(f) >> 11) + 1) * 0x1p-53;
}

static double random_normal(hn_filling *f)
{
    const double turn = 6.283185307179586;
    double radius = sqrt(-2 * log(random_share(f)));
    return radius * cos(turn * random_share(f));
}

static size_t row_length(const hn_tensor *tensor)
{
    return tensor->rank > 0 ? (size_t)tensor->dims[tensor->rank - 1] : 1;
}

/* Items of the batch take turns: padded on the right, on the left, not at all. None is empty. */
static bool is_padding(const hn_filling *f, const hn_tensor *tensor, size_t index)
{
    size_t length = row_length(tensor), column = index % length;
    size_t item = tensor->rank > 1 ? index / (tensor->count / (size_t)tensor->dims[0]) : 0;
    size_t turn = item + f->sample, hidden = (length * (1 + turn / 3 % 2) + 2) / 4;
    if (!f->pads || length < 2 || turn % 3 == 2)
        return false;
    return turn % 3 == 0 ? column >= length - hidden : column < hidden;
}

static int64_t index_element(hn_filling *f, const hn_tensor *tensor, size_t index)
{
    const hn_usage *usage = f->usage;
    bool can_pad = usage->has_pad && usage->pad >= f->low && usage->pad <= f->high;
    if (can_pad && is_padding(f, tensor, index))
        return usage->pad;
    int64_t high = f->temper == HN_CALM && f->high > f->low ? f->low + 1 : f->high;
    int64_t chosen = random_between(f, f->low, high);
    if (can_pad && chosen == usage->pad)
        return chosen < high ? chosen + 1 : f->low;
    return chosen;
}

static double plain_element(hn_filling *f, hn_dtype dtype, size_t count)
{
    const int64_t small = 9;
    bool lively = f->temper == HN_LIVELY;
    if (hn_dtype_is_real(dtype)) {
        if (!lively)
            return 0.25 + random_share(f) / 2;
        return f->usage->role == HN_ROLE_POSITIVE ? 0.5 + random_share(f) : random_normal(f);
    }
    if (f->usage->role == HN_ROLE_POSITIVE || (lively && count == 1))
        return (double)random_between(f, 1, 4);
    if (!lively)
        return (double)random_between(f, 0, 1);
    if (hn_dtype_bits(dtype) == 8)
        return (double)(random_between(f, 0, UINT8_MAX) + (dtype == HN_INT8 ? INT8_MIN : 0));
    bool negative =
        f->usage->role == HN_ROLE_SIGNED && hn_dtype_is_signed(dtype) && random_bits(f) % 2;
    return (double)random_between(f, 1, small) * (negative ? -1 : 1);
}

static double element(hn_filling *f, const hn_tensor *tensor, size_t index)
{
    const double hidden_score = -10000;
    bool lively = f->temper == HN_LIVELY;
    if (tensor->dtype == HN_BOOL && tensor->count == 1)
        return f->switched_on;
    switch (f->usage->role) {
    case HN_ROLE_POSITION:
        return (double)(index % row_length(tensor));
    case HN_ROLE_MASK:
        return is_padding(f, tensor, index) == (f->usage->inverted && tensor->dtype == HN_BOOL);
    case HN_ROLE_ADDITIVE_MASK:
        return is_padding(f, tensor, index) ? hidden_score : 0;
    case HN_ROLE_COUNT:
        return lively ? (double)random_between(f, 2, 3) : 1;
    case HN_ROLE_LENGTH: /* some graphs take the longest for the sequence's size */
        return (double)(index == 0 || !f->pads ? f->high
                                               : random_between(f, (f->high + 1) / 2, f->high - 1));
    case HN_ROLE_PARTS: {
        int64_t part = (f->high + (int64_t)index) / (int64_t)tensor->count;
        return (double)part;
    }
    case HN_ROLE_START:
        return lively && f->sample % 2;
    case HN_ROLE_ONE:
        return 1;
    case HN_ROLE_NEW_SHAPE:
        return index + 1 == tensor->count ? -1 : 1;
    case HN_ROLE_INDEX:
        return (double)(f->temper == HN_ALL_ONES ? f->low : index_element(f, tensor, index));
    default:
        return f->temper == HN_ALL_ONES ? 1 : plain_element(f, tensor->dtype, tensor->count);
    }
}

static hn_bytes word(hn_arena *arena, const hn_filling *f, size_t number)
{
    static const char *const words[] = {"stone", "Edge", "the quick blade", "oil",
                                        "a",     "Grit", "keen and true",   "über"};
    if (f->usage->role == HN_ROLE_NUMERAL || number >= HN_COUNT(words))
        return hn_bytes_of(hn_format(arena, "%zu", number));
    return hn_bytes_of(words[number]);
}

static void set_choice(hn_tensor *fresh, size_t index, const hn_tensor *choices, size_t chosen)
{
    if (fresh->dtype == HN_STRING)
        hn_tensor_copy(fresh, index, choices, chosen, 1);
    else
        hn_tensor_set_int(fresh, index, hn_tensor_int(choices, chosen));
}

/* These bits make a small finite number in every float type. */
static void fill_bits(hn_filling *f, hn_tensor *fresh)
{
    uint8_t *data = hn_tensor_data(fresh),
            allowed = hn_dtype_is_integer(fresh->dtype) ? 0xFF : 0x37;
    for (size_t i = 0; i < fresh->size; i++)
        data[i] = (uint8_t)(random_bits(f) & allowed);
}

static const hn_tensor *choices_for(const hn_filling *f, hn_dtype dtype)
{
    const hn_tensor *choices = f->usage->role == HN_ROLE_CHOICE ? f->usage->choices : NULL;
    return choices && (choices->dtype == HN_STRING) == (dtype == HN_STRING) ? choices : NULL;
}

void hn_fill(hn_arena *arena, hn_filling *filling, hn_tensor *fresh)
{
    if (fresh->dtype != HN_STRING && !hn_dtype_is_plain(fresh->dtype)) {
        fill_bits(filling, fresh);
        return;
    }
    const hn_tensor *choices = choices_for(filling, fresh->dtype);
    for (size_t i = 0; i < fresh->count; i++) {
        if (choices)
            set_choice(fresh, i, choices, random_bits(filling) % choices->count);
        else if (fresh->dtype == HN_STRING)
            hn_tensor_strings(fresh)[i] = word(arena, filling, random_bits(filling) % 8);
        else
            hn_tensor_set_double(fresh, i, element(filling, fresh, i));
    }
}

const hn_tensor *hn_fill_keys(hn_arena *arena, const hn_filling *filling, hn_dtype dtype,
                              size_t count)
{
    const hn_tensor *choices = choices_for(filling, dtype);
    count = choices && choices->count < count ? choices->count : count;
    hn_tensor *keys = hn_tensor_new(arena, dtype, 1, (int64_t[]){(int64_t)count});
    for (size_t i = 0; i < count; i++) {
        if (choices)
            set_choice(keys, i, choices, (i + filling->sample) % choices->count);
        else if (dtype == HN_STRING)
            hn_tensor_strings(keys)[i] = word(arena, filling, i);
        else
            hn_tensor_set_int(keys, i, (int64_t)i);
    }
    return keys;
}
