/* A line of the file is a checksum, a space, and the JSON array [key, record]. Lines are only ever
 * appended, so a kill can tear only the last. The version and the subject seed the checksum, so one
 * test rejects both a torn line and one that no longer applies. */
#include "search/measurements.h"

#include "base/json.h"
#include "os/file.h"

/* Raise it when a key or a record changes its meaning. */
enum { VERSION = 1 };

enum { CHECKSUM_DIGITS = 16 };

struct hn_measurements {
    hn_arena *arena;
    uint64_t seed;
    hn_map records;
    hn_text lines; /* that the file does not have yet */
    const hn_write_guard *guard;
    const char *path; /* NULL without a file */
    bool file_exists;
};

static const char *checksum_of(const hn_measurements *m, hn_bytes content)
{
    return hn_format(m->arena, "%016llx ",
                     (unsigned long long)hn_hash(content.data, content.size, m->seed));
}

static void add_line(hn_measurements *m, hn_bytes content)
{
    json_t *pair = hn_json_load(m->arena, content, 0, NULL);
    uint64_t key = (uint64_t)json_integer_value(json_array_get(pair, 0));
    if (!json_is_array(json_array_get(pair, 1)))
        return;
    *hn_map_slot(&m->records, HN_KEY(key)) = json_array_get(pair, 1);
    hn_text_printf(&m->lines, "%s%s\n", checksum_of(m, content), hn_string_from(m->arena, content));
}

hn_measurements *hn_measurements_new(hn_arena *arena, const char *subject, hn_bytes saved)
{
    const size_t prefix = CHECKSUM_DIGITS + 1;
    hn_measurements *m = HN_NEW(arena, hn_measurements);
    *m = (hn_measurements){
        arena, hn_hash(subject, strlen(subject), VERSION), {.arena = arena}, .lines.arena = arena};
    for (const uint8_t *end; saved.size && (end = memchr(saved.data, '\n', saved.size));) {
        size_t length = (size_t)(end - saved.data);
        if (length > prefix) {
            hn_bytes content = {saved.data + prefix, length - prefix};
            if (memcmp(saved.data, checksum_of(m, content), prefix) == 0)
                add_line(m, content);
        }
        saved = (hn_bytes){end + 1, saved.size - length - 1};
    }
    return m;
}

size_t hn_measurements_count(const hn_measurements *measurements)
{
    return measurements->records.count;
}

static bool append(const char *path, const char *lines)
{
    FILE *file;
    if (hn_open_to_append(path, &file, NULL) != HONE_OK)
        return false;
    bool written = fputs(lines, file) >= 0;
    return fclose(file) == 0 && written;
}

/* The guard creates the file, so that it is as private as the model and the samples. */
static void flush(hn_measurements *m)
{
    if (!m->path || !m->lines.size)
        return;
    const char *lines = hn_text_string(&m->lines);
    m->file_exists = m->file_exists
                         ? append(m->path, lines)
                         : hn_guarded_write(m->guard, m->path, hn_bytes_of(lines), NULL) == HONE_OK;
    m->path = m->file_exists ? m->path : NULL;
    m->lines.size = 0;
}

void hn_measurements_keep_in(hn_measurements *measurements, const hn_write_guard *guard,
                             const char *path)
{
    measurements->guard = guard;
    measurements->path = hn_strdup(measurements->arena, path);
    flush(measurements);
}

const json_t *hn_recall(const hn_measurements *measurements, uint64_t key)
{
    return measurements ? hn_map_get(&measurements->records, HN_KEY(key)) : NULL;
}

void hn_remember(hn_measurements *measurements, uint64_t key, const json_t *record)
{
    if (!measurements)
        return;
    hn_arena *scratch = hn_arena_new();
    json_t *pair = hn_put_array(hn_document_new(scratch), "pair");
    hn_put_int(pair, NULL, (int64_t)key);
    hn_put_shared(pair, NULL, (json_t *)record);
    const char *line = hn_document_line(scratch, pair);
    add_line(measurements, (hn_bytes){(const uint8_t *)line, strcspn(line, "\n")});
    hn_arena_free(scratch);
    flush(measurements);
}

/* As their bits, since JSON has no NaN and documents round their numbers. */
bool hn_recall_numbers(const hn_measurements *measurements, uint64_t key, double *numbers,
                       size_t count)
{
    const json_t *record = hn_recall(measurements, key);
    if (!record || json_array_size(record) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        int64_t bits = json_integer_value(json_array_get(record, i));
        memcpy(&numbers[i], &bits, sizeof bits);
    }
    return true;
}

void hn_remember_numbers(hn_measurements *measurements, uint64_t key, const double *numbers,
                         size_t count)
{
    hn_arena *scratch = hn_arena_new();
    json_t *record = hn_put_array(hn_document_new(scratch), "numbers");
    for (size_t i = 0; i < count; i++) {
        int64_t bits;
        memcpy(&bits, &numbers[i], sizeof bits);
        hn_put_int(record, NULL, bits);
    }
    hn_remember(measurements, key, record);
    hn_arena_free(scratch);
}
