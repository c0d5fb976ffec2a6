/* Each allocation and each call that changes a file fails in turn, or is the last that the process
 * makes. The linker sends those calls here: see tests/CMakeLists.txt. */
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "build/folder.h"
#include "format/format.h"
#include "hone/memory.h"
#include "os/file.h"
#include "os/temporary.h"
#include "support/unit.h"

typedef enum { NO_FAULT, NO_MEMORY, NO_SPACE, NO_LINKS, KILLED } fault;

enum { KILLED_STATUS = 9 };

static fault planned;
static long calls_left; /* before the one that fails */

static bool strikes(fault kind)
{
    return planned == kind && calls_left-- == 0;
}

static bool memory_fails(void)
{
    if (!strikes(NO_MEMORY))
        return false;
    errno = ENOMEM;
    return true;
}

static bool disk_fails(void)
{
    if (strikes(KILLED))
        _exit(KILLED_STATUS);
    if (!strikes(NO_SPACE) && !strikes(NO_LINKS))
        return false;
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
#define WRAP(type, name, fails, failure, parameters, arguments) \
    type __real_##name parameters;                              \
    type __wrap_##name parameters;                              \
    type __wrap_##name parameters                               \
    {                                                           \
        return (fails) ? (failure) : __real_##name arguments;   \
    }

WRAP(void *, malloc, memory_fails(), NULL, (size_t size), (size))
WRAP(void *, calloc, memory_fails(), NULL, (size_t count, size_t size), (count, size))
WRAP(ssize_t, write, disk_fails(), -1, (int file, const void *data, size_t size),
     (file, data, size))
WRAP(int, rename, disk_fails(), -1, (const char *from, const char *to), (from, to))
WRAP(int, linkat, (planned == NO_LINKS && !hn_starts_with(from, "/proc/")) || disk_fails(), -1,
     (int a, const char *from, int b, const char *to, int flags), (a, from, b, to, flags))
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* Returns whether the last plan was carried out. */
static bool plan(fault kind, long after)
{
    bool struck = calls_left < 0;
    planned = kind;
    calls_left = after;
    return struck;
}

/* Its weight is large enough for a data file, and starts with `first`. */
static hone_model *model_with(hn_arena *arena, int columns, int first)
{
    hn_text text = {.arena = arena};
    hn_text_printf(&text,
                   "<ir_version: 8, opset_import: [\"\" : 17]>\n"
                   "g (float[N, 32] x) => (float[N, %d] y) <float[32, %d] w = {%d",
                   columns, columns, first);
    for (int i = 1; i < 32 * columns; i++)
        hn_text_printf(&text, ", %d", i % 7 - 3);
    hn_text_printf(&text, "}> { t = Identity (x) u = MatMul (t, w) y = Relu (u) }");
    hone_model *model;
    assert_int_equal(hone_model_from_bytes(&model, hn_text_string(&text), text.size, NULL, NULL),
                     HONE_OK);
    return model;
}

static hone_options *options_with(const char *name, const char *value)
{
    hone_options *options;
    assert_int_equal(hone_options_new(&options, NULL), HONE_OK);
    assert_int_equal(hone_options_set(options, name, value, NULL), HONE_OK);
    return options;
}

typedef struct {
    const char *folder, *path;
    hone_model *earlier, *later;
    hone_options *options;
} replacement;

/* The earlier model is saved, with a data file. */
static replacement begin_replacement(hn_arena *arena)
{
    replacement r = {.earlier = model_with(arena, 16, 100),
                     .later = model_with(arena, 24, 200),
                     .options = options_with("external-data", "true")};
    assert_int_equal(hn_temporary_folder(arena, &r.folder, NULL), HONE_OK);
    r.path = hn_path_join(arena, r.folder, "m.onnx");
    assert_int_equal(hone_model_save(r.earlier, r.path, r.options, NULL), HONE_OK);
    return r;
}

static void end_replacement(replacement r)
{
    hone_model_free(r.earlier);
    hone_model_free(r.later);
    hone_options_free(r.options);
}

/* Whether the later model is there. It must be that or the earlier, each on its own weights. */
static bool was_replaced(const replacement *r)
{
    hn_model *model;
    assert_int_equal(hn_model_open(r->path, &model, NULL), HONE_OK);
    const hn_tensor *weight = model->graph->last_initializer->initializer;
    bool is_later = weight->dims[1] == 24;
    assert_int_equal((int)hn_tensor_double(weight, 0), is_later ? 200 : 100);
    hn_model_free(model);
    return is_later;
}

static size_t count_files(hn_arena *arena, const char *folder)
{
    hn_strings names;
    assert_int_equal(hn_folder_list(arena, folder, &names, NULL), HONE_OK);
    return names.count;
}

static void fail_each_step_of_a_save(hn_arena *arena, fault kind)
{
    long failures = 0, step = 0;
    for (bool struck = true; struck; step++) {
        replacement r = begin_replacement(arena);
        hone_error err;
        plan(kind, step);
        hone_status status = hone_model_save(r.later, r.path, r.options, &err);
        struck = plan(NO_FAULT, 0);
        assert_int_equal(was_replaced(&r), status == HONE_OK);
        assert_int_equal(count_files(arena, r.folder), 2);
        if (status != HONE_OK)
            assert_non_null(strstr(err.message, kind == NO_MEMORY ? "out of memory" : "No space"));
        failures += status != HONE_OK;
        end_replacement(r);
    }
    assert_true(failures >= 4);
}

static void a_full_disk_leaves_the_earlier_files(void **state)
{
    fail_each_step_of_a_save(*state, NO_SPACE);
    fail_each_step_of_a_save(*state, NO_LINKS);
}

static void a_lack_of_memory_leaves_the_earlier_files(void **state)
{
    fail_each_step_of_a_save(*state, NO_MEMORY);
}

static void a_kill_leaves_one_model_or_the_other_and_a_retry_works(void **state)
{
    int outcomes[2] = {0}, ending = KILLED_STATUS;
    for (long step = 0; ending == KILLED_STATUS; step++) {
        replacement r = begin_replacement(*state);
        pid_t child = fork();
        if (child == 0) {
            plan(KILLED, step);
            _exit(hone_model_save(r.later, r.path, r.options, NULL) != HONE_OK);
        }
        assert_int_equal(waitpid(child, &ending, 0), child);
        ending = WEXITSTATUS(ending);
        outcomes[was_replaced(&r)]++;
        assert_int_equal(hone_model_save(r.later, r.path, r.options, NULL), HONE_OK);
        assert_true(was_replaced(&r));
        end_replacement(r);
    }
    assert_int_equal(ending, 0);
    assert_true(outcomes[false] > 1 && outcomes[true] > 1);
}

/* The files of a build: a stage's model, and the one to ship, each with its data file. */
static hone_status build(const char *path, const hn_model *model, const char *stage)
{
    hn_arena *arena = hn_arena_new();
    const hn_write_guard guard = {.arena = arena};
    hn_build_folder folder = {arena, path, .guard = &guard,
                              .manifest.document = hn_document_new(arena)};
    const char *const steps[][2] = {{"models", stage}, {"records", HN_SHIPPED_FILE}};
    const char *key = model->path;
    hone_status status = hn_build_folder_open(&folder, true, NULL);
    for (size_t i = 0; i < HN_COUNT(steps) && status == HONE_OK; i++) {
        if (hn_build_folder_reuse(&folder, steps[i][0], key))
            continue;
        status = hn_build_folder_save(&folder, steps[i][1], model, true, NULL);
        if (status == HONE_OK)
            status = hn_build_folder_finish(&folder, steps[i][0], (hn_strings){&key, 1, 1},
                                            &(const hn_manifest *){NULL}, NULL);
    }
    if (status == HONE_OK)
        status = hn_build_folder_publish(&folder, stage, NULL);
    hn_arena_free(arena);
    return status;
}

static void interrupt_each_step_of_a_build(hn_arena *arena, fault kind, const char *stage)
{
    replacement r = begin_replacement(arena);
    const char *second = hn_path_join(arena, r.folder, "later.onnx");
    assert_int_equal(hone_model_save(r.later, second, NULL, NULL), HONE_OK);
    hn_model *earlier, *later;
    assert_int_equal(hn_model_open(r.path, &earlier, NULL), HONE_OK);
    assert_int_equal(hn_model_open(second, &later, NULL), HONE_OK);
    int outcomes[2] = {0}, ending = KILLED_STATUS;
    for (long step = 0; ending == KILLED_STATUS; step++) {
        const char *out = hn_format(arena, "%s/%ld", r.folder, step);
        r.path = hn_path_join(arena, out, HN_SHIPPED_FILE);
        assert_int_equal(build(out, earlier, "a.onnx"), HONE_OK);
        pid_t child = fork();
        if (child == 0) {
            plan(kind, step);
            (void)build(out, later, stage);
            _exit(plan(NO_FAULT, 0) ? KILLED_STATUS : 0);
        }
        assert_int_equal(waitpid(child, &ending, 0), child);
        ending = WEXITSTATUS(ending);
        outcomes[was_replaced(&r)]++;
        assert_int_equal(build(out, later, stage), HONE_OK);
        assert_true(was_replaced(&r));
        assert_int_equal(count_files(arena, out), 5);
    }
    assert_int_equal(ending, 0);
    assert_true(outcomes[false] > 1 && outcomes[true] > 1);
    hn_model_free(earlier);
    hn_model_free(later);
    end_replacement(r);
}

static void an_interrupted_build_leaves_a_model_to_ship_and_a_retry_tidies_up(void **state)
{
    interrupt_each_step_of_a_build(*state, KILLED, "a.onnx");
    interrupt_each_step_of_a_build(*state, KILLED, "b.onnx");
    interrupt_each_step_of_a_build(*state, NO_SPACE, "a.onnx");
}

static void a_file_that_is_cut_short_while_open_is_not_read(void **state)
{
    replacement r = begin_replacement(*state);
    hone_model *model;
    hone_error err;
    assert_int_equal(hone_model_open(&model, r.path, NULL), HONE_OK);
    assert_int_equal(truncate(hn_format(*state, "%s.data", r.path), 0), 0);
    assert_int_equal(hone_optimize(model, NULL, NULL, &err), HONE_ERROR_IO);
    assert_non_null(strstr(err.message, "m.onnx.data' was cut short while hone had it open"));
    const char *copy = hn_path_join(*state, r.folder, "copy.onnx");
    assert_int_equal(hone_model_save(model, copy, NULL, NULL), HONE_ERROR_IO);
    assert_false(hn_path_exists(copy));
    hone_model_free(model);
    end_replacement(r);
}

/* Gives what the stages said and made, or fails. */
static hone_status use_every_stage(const char *path, hn_arena *arena, hn_text *outcome)
{
    static const char *const settings[][2] = {
        {"no-verify", "true"}, {"precision", "dynamic"}, {"shapes", "true"}, {"static", "true"}};
    hone_model *model = NULL;
    hone_options *options = NULL;
    hone_result *results[3] = {NULL};
    const char *texts[3] = {NULL};
    hone_status status = hone_options_new(&options, NULL);
    for (size_t i = 0; i < HN_COUNT(settings) && status == HONE_OK; i++)
        status = hone_options_set(options, settings[i][0], settings[i][1], NULL);
    if (status == HONE_OK)
        status = hone_model_open(&model, path, NULL);
    if (status == HONE_OK)
        status = hone_optimize(model, options, &results[0], NULL);
    if (status == HONE_OK)
        status = hone_quantize(model, options, &results[1], NULL);
    if (status == HONE_OK)
        status = hone_inspect(model, options, &results[2], NULL);
    for (size_t i = 0; i < HN_COUNT(results) && status == HONE_OK; i++)
        status = hone_result_render(results[i], HONE_FORMAT_JSON, &texts[i], NULL);

    fault kind = planned;
    planned = NO_FAULT;
    *outcome = (hn_text){.arena = arena};
    for (size_t i = 0; i < HN_COUNT(results); i++) {
        hn_text_printf(outcome, "%s", texts[i] ? texts[i] : "");
        hone_result_free(results[i]);
    }
    hone_model_free(model);
    hone_options_free(options);
    planned = kind;
    return status;
}

/* LeakSanitizer sees to it that nothing stays behind. */
static void a_failed_allocation_is_an_error_or_changes_nothing(void **state)
{
    replacement r = begin_replacement(*state);
    hn_text expected, outcome;
    assert_int_equal(use_every_stage(r.path, *state, &expected), HONE_OK);
    assert_non_null(strstr(hn_text_string(&expected), "MatMulInteger"));
    long step = 0;
    for (bool struck = true; struck; step++) {
        hn_arena *scratch = hn_arena_new();
        plan(NO_MEMORY, step);
        hone_status status = use_every_stage(r.path, scratch, &outcome);
        struck = plan(NO_FAULT, 0);
        if (status == HONE_OK)
            assert_string_equal(hn_text_string(&outcome), hn_text_string(&expected));
        else
            assert_int_equal(status, HONE_ERROR_MEMORY);
        hn_arena_free(scratch);
    }
    assert_true(step > 100);
    end_replacement(r);
}

int main(void)
{
    json_set_alloc_funcs(__wrap_malloc, free);
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_full_disk_leaves_the_earlier_files),
        ARENA_TEST(a_lack_of_memory_leaves_the_earlier_files),
        ARENA_TEST(a_kill_leaves_one_model_or_the_other_and_a_retry_works),
        ARENA_TEST(an_interrupted_build_leaves_a_model_to_ship_and_a_retry_tidies_up),
        ARENA_TEST(a_file_that_is_cut_short_while_open_is_not_read),
        ARENA_TEST(a_failed_allocation_is_an_error_or_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
