/* Statistics as a JSON file. docs/data.md describes it. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/document.h"
#include "base/json.h"
#include "base/unicode.h"
#include "os/encoding.h"
#include "quant/calibrate/calibration.h"
#include "quant/floats.h"

static const char format_name[] = "hone-calibration";
enum { VERSION = 2, LARGEST_AXIS = 1 << 16 };

/* Far above any real count, and low enough that thousands of them add up without overflow. */
static const json_int_t largest_count = (json_int_t)1 << 50;

/* JSON holds only UTF-8, so in any other name, and in one that has a '%', bytes become %XX. */
static const char *escaped(hn_arena *arena, const char *name)
{
    bool is_utf8 = hn_utf8_valid_size(hn_bytes_of(name)) == strlen(name);
    hn_text text = {.arena = arena};
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        if (*c == '%' || (*c > 127 && !is_utf8))
            hn_text_printf(&text, "%%%02X", *c);
        else
            hn_text_append(&text, c, 1);
    }
    return hn_text_string(&text);
}

static const char *unescaped(hn_arena *arena, const char *name)
{
    char *plain = hn_strdup(arena, name), *to = plain;
    while (*name) {
        if (*name == '%' && strspn(name + 1, "0123456789ABCDEF") >= 2) {
            *to++ = (char)strtol((char[]){name[1], name[2], 0}, NULL, 16);
            name += 3;
        } else {
            *to++ = *name++;
        }
    }
    *to = 0;
    return plain;
}

static void put_bins(json_t *json, const hn_bins *bins)
{
    hn_put_int(json, "exponent", bins->exponent);
    json_t *counts = hn_put_array(json, "counts");
    for (size_t i = 0, used = hn_bins_used(bins); i < used; i++)
        hn_put_int(counts, NULL, (int64_t)bins->counts[i]);
}

static void put_histogram(json_t *json, const hn_histogram *histogram)
{
    hn_put_int(json, "zeros", (int64_t)histogram->zeros);
    put_bins(hn_put_object(json, "positive"), &histogram->positive);
    put_bins(hn_put_object(json, "negative"), &histogram->negative);
}

static void put_channels(json_t *json, const hn_channels *channels)
{
    hn_put_int(json, "axis", channels->axis);
    hn_put_bool(json, "irregular", channels->irregular);
    hn_put_int(json, "elements", (int64_t)channels->elements);
    json_t *sums = hn_put_array(json, "sums"), *squares = hn_put_array(json, "squares");
    json_t *lows = hn_put_array(json, "lows"), *highs = hn_put_array(json, "highs");
    for (size_t i = 0; i < channels->count; i++) {
        hn_put_real(sums, NULL, channels->sums[i]);
        hn_put_real(squares, NULL, channels->squares[i]);
        hn_put_real(lows, NULL, channels->lows[i]);
        hn_put_real(highs, NULL, channels->highs[i]);
    }
}

/* There are millions, so they are one string: the bits of each float, in hexadecimal. */
enum { DIGITS = 8 };
static const char digits[] = "0123456789abcdef";

static void put_moments(hn_arena *arena, json_t *json, const hn_moments *moments)
{
    hn_put_int(json, "rows", (int64_t)moments->rows);
    json_t *means = hn_put_array(json, "means");
    for (size_t i = 0; i < moments->count; i++)
        hn_put_real(means, NULL, moments->means[i]);
    size_t size = hn_moments_size(moments->count) * DIGITS;
    char *text = HN_ARRAY(arena, char, size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = digits[hn_bits_of(moments->products[i / DIGITS]) << i % DIGITS * 4 >> 28];
    hn_put_string(json, "products", text);
}

static json_t *observed_as_json(hn_arena *arena, const hn_observed *observed)
{
    json_t *json = hn_document_new(arena);
    hn_put_string(json, "name", escaped(arena, observed->name));
    hn_put_real(json, "min", observed->extremes.min);
    hn_put_real(json, "max", observed->extremes.max);
    hn_put_real(json, "unmasked_min", observed->extremes.unmasked_min);
    hn_put_int(json, "elements", (int64_t)observed->extremes.elements);
    hn_put_int(json, "not_finite", (int64_t)observed->extremes.not_finite);
    if (observed->histogram)
        put_histogram(hn_put_object(json, "histogram"), observed->histogram);
    else
        hn_put_string(json, "histogram", NULL);
    json_t *channels = hn_put_array(json, "channels");
    for (size_t i = 0; i < observed->channels.count; i++)
        put_channels(hn_put_object(channels, NULL), &observed->channels.items[i]);
    if (observed->moments)
        put_moments(arena, hn_put_object(json, "moments"), observed->moments);
    return json;
}

static const char *fingerprint_text(hn_arena *arena, const hn_calibration *calibration)
{
    return hn_format(arena, "%016" PRIx64, calibration->fingerprint);
}

static int write_piece(const char *piece, size_t size, void *draft)
{
    hn_draft_write(draft, piece, size);
    return 0;
}

/* One value to a line, and in memory at a time. */
static hone_status write_file(hn_arena *arena, const hn_calibration *calibration,
                              const hn_write_guard *guard, const char *path, hone_error *err)
{
    hn_draft *draft;
    HN_TRY(hn_guarded_open(guard, arena, path, &draft, err));
    const char *head = hn_format(
        arena,
        "{\"format\":\"%s\",\"version\":%d,\"model\":\"%s\",\"samples\":%" PRIu64 ",\"values\":[",
        format_name, VERSION, fingerprint_text(arena, calibration), calibration->samples);
    hn_draft_write(draft, head, strlen(head));
    for (size_t i = 0; i < calibration->values.count; i++) {
        hn_draft_write(draft, i ? ",\n" : "\n", i ? 2 : 1);
        hn_arena *scratch = hn_arena_new();
        const json_t *value = observed_as_json(scratch, calibration->values.items[i]);
        if (json_dump_callback(value, write_piece, draft, JSON_COMPACT) != 0)
            hn_out_of_memory();
        hn_arena_free(scratch);
    }
    hn_draft_write(draft, "\n]}\n", 4);
    return hn_draft_publish(draft, err);
}

hone_status hn_calibration_save(const hn_calibration *calibration, const hn_write_guard *guard,
                                const char *path, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = write_file(scratch, calibration, guard, path, err);
    hn_arena_free(scratch);
    return status;
}

/* The readers give false for whatever the writers cannot have written. */
static bool read_count(const json_t *json, uint64_t *out)
{
    json_int_t count = json_integer_value(json);
    *out = (uint64_t)count;
    return json_is_integer(json) && count >= 0 && count <= largest_count;
}

static bool read_number(const json_t *json, double low, double high, double *out)
{
    *out = json_number_value(json);
    return json_is_number(json) && *out >= low && *out <= high;
}

/* Null leaves *out as it is. */
static bool read_float(const json_t *json, float *out)
{
    double value;
    if (!read_number(json, -FLT_MAX, FLT_MAX, &value))
        return json_is_null(json);
    *out = (float)value;
    return true;
}

static bool read_bins(json_t *json, hn_bins *bins)
{
    json_t *counts;
    json_int_t exponent;
    if (json_unpack(json, "{sI so}", "exponent", &exponent, "counts", &counts) != 0 ||
        exponent < HN_FINEST_BINS || exponent > HN_COARSEST_BINS || !json_is_array(counts) ||
        json_array_size(counts) > HN_BINS)
        return false;
    bins->exponent = (int)exponent;
    for (size_t i = 0; i < json_array_size(counts); i++)
        if (!read_count(json_array_get(counts, i), &bins->counts[i]))
            return false;
    return true;
}

static bool read_histogram(hn_arena *arena, const json_t *json, hn_histogram **out)
{
    if (json_is_null(json))
        return true;
    hn_histogram *histogram = *out = HN_NEW(arena, hn_histogram);
    return read_count(json_object_get(json, "zeros"), &histogram->zeros) &&
           read_bins(json_object_get(json, "positive"), &histogram->positive) &&
           read_bins(json_object_get(json, "negative"), &histogram->negative);
}

static bool read_channels(hn_arena *arena, json_t *json, hn_channels *out)
{
    const double largest_sum = 1e100;
    json_t *elements, *sums, *squares, *lows, *highs;
    json_int_t axis;
    int irregular;
    if (json_unpack(json, "{sI sb so so so so so}", "axis", &axis, "irregular", &irregular,
                    "elements", &elements, "sums", &sums, "squares", &squares, "lows", &lows,
                    "highs", &highs) != 0 ||
        axis < -LARGEST_AXIS || axis > LARGEST_AXIS)
        return false;
    size_t count = json_array_size(sums);
    *out = (hn_channels){.axis = (int)axis,
                         .irregular = irregular,
                         .count = count,
                         .sums = HN_ARRAY(arena, double, count),
                         .squares = HN_ARRAY(arena, double, count),
                         .lows = HN_ARRAY(arena, float, count),
                         .highs = HN_ARRAY(arena, float, count)};
    for (size_t i = 0; i < count; i++)
        if (!read_number(json_array_get(sums, i), -largest_sum, largest_sum, &out->sums[i]) ||
            !read_number(json_array_get(squares, i), 0, largest_sum, &out->squares[i]) ||
            !read_float(json_array_get(lows, i), &out->lows[i]) ||
            !read_float(json_array_get(highs, i), &out->highs[i]) || out->lows[i] > out->highs[i])
            return false;
    return read_count(elements, &out->elements) && (out->elements > 0) == (count > 0);
}

static bool read_moments(hn_arena *arena, const json_t *json, hn_moments **out)
{
    if (!json)
        return true;
    const json_t *means = json_object_get(json, "means");
    const char *text = json_string_value(json_object_get(json, "products"));
    size_t count = json_array_size(means), size = count ? hn_moments_size(count) * DIGITS : 0;
    if (!text || !size || strspn(text, digits) != size || text[size])
        return false;
    hn_moments *moments = *out = hn_moments_new(arena, count, -1);
    uint32_t bits = 0;
    for (size_t i = 0; i < size; i++) {
        bits = bits << 4 | (uint32_t)(text[i] <= '9' ? text[i] - '0' : text[i] - 'a' + 10);
        moments->products[i / DIGITS] = hn_float_of(bits);
    }
    for (size_t i = 0; i < count; i++)
        if (!read_number(json_array_get(means, i), -FLT_MAX, FLT_MAX, &moments->means[i]))
            return false;
    return read_count(json_object_get(json, "rows"), &moments->rows);
}

static bool read_extremes(const json_t *json, hn_extremes *e)
{
    return read_float(json_object_get(json, "min"), &e->min) &&
           read_float(json_object_get(json, "max"), &e->max) &&
           read_float(json_object_get(json, "unmasked_min"), &e->unmasked_min) &&
           read_count(json_object_get(json, "elements"), &e->elements) &&
           read_count(json_object_get(json, "not_finite"), &e->not_finite) &&
           (e->min <= e->max || (isinf(e->min) && isinf(e->max))) && e->min <= e->unmasked_min;
}

static bool read_observed(hn_calibration *calibration, const json_t *json)
{
    hn_arena *arena = calibration->arena;
    const char *name = json_string_value(json_object_get(json, "name"));
    const json_t *channels = json_object_get(json, "channels");
    if (!name || !json_is_array(channels))
        return false;
    size_t known = calibration->values.count;
    hn_observed *observed = hn_calibration_entry(calibration, unescaped(arena, name));
    for (size_t i = 0; i < json_array_size(channels); i++) {
        hn_channels one;
        if (!read_channels(arena, json_array_get(channels, i), &one))
            return false;
        HN_PUSH(arena, observed->channels, one);
    }
    return calibration->values.count > known && read_extremes(json, &observed->extremes) &&
           read_moments(arena, json_object_get(json, "moments"), &observed->moments) &&
           read_histogram(arena, json_object_get(json, "histogram"), &observed->histogram);
}

static hone_status read_document(const json_t *document, hn_calibration *out, hone_error *err)
{
    if (!hn_streq(hn_get_string(document, "format"), format_name))
        return hn_fail(err, HONE_ERROR_DATA, "it is not a file that --calibration-save wrote");
    json_int_t version = json_integer_value(json_object_get(document, "version"));
    if (version > VERSION)
        return hn_fail(err, HONE_ERROR_DATA,
                       "it is of version %lld, and this hone reads up to %d; update hone, or "
                       "calibrate again",
                       (long long)version, VERSION);
    const json_t *values = json_object_get(document, "values");
    if (version < 1 || !json_is_array(values) ||
        !read_count(json_object_get(document, "samples"), &out->samples))
        return hn_fail(err, HONE_ERROR_DATA, "its header is damaged");
    if (!hn_streq(hn_get_string(document, "model"), fingerprint_text(out->arena, out)))
        return hn_fail(err, HONE_ERROR_DATA,
                       "they are of another model, with other nodes or weights; calibrate again");
    for (size_t i = 0; i < json_array_size(values); i++)
        if (!read_observed(out, json_array_get(values, i)))
            return hn_fail(err, HONE_ERROR_DATA, "entry %zu of its values is damaged", i + 1);
    return HONE_OK;
}

static hone_status read_file(const char *path, hn_calibration *out, hone_error *err)
{
    const hn_mapping *file;
    HN_TRY(hn_file_map(out->arena, path, &file, err));
    hn_bytes text = hn_decode_text(out->arena, file->bytes);
    json_error_t problem;
    json_t *document = hn_json_load(out->arena, text, 0, &problem);
    hone_status status = document
                             ? read_document(document, out, err)
                             : hn_fail(err, HONE_ERROR_DATA,
                                       "it is cut short or is not JSON (line %d)", problem.line);
    if (status == HONE_OK)
        return HONE_OK;
    return hn_fail(err, status, "cannot use the statistics in '%s': %s", path, hn_message(err));
}

hone_status hn_calibration_load(hn_calibration *calibration, const char *path, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_calibration loaded = {
        .arena = scratch, .fingerprint = calibration->fingerprint, .by_name = {.arena = scratch}};
    hone_status status = read_file(path, &loaded, err);
    if (status == HONE_OK)
        hn_calibration_merge(calibration, &loaded);
    hn_arena_free(scratch);
    return status;
}
