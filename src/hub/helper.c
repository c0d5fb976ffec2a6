#include "hub/helper.h"

#include "base/json.h"
#include "format/text_file.h"
#include "os/file.h"
#include "os/peer.h"
#include "os/system.h"
#include "os/temporary.h"

enum { MOST_AXES = 16 };

/* Not with -m, which would import whatever lies in the working folder. */
static const char script[] = "import sys; sys.path[:] = filter(None, sys.path)\n"
                             "from _hone_hub.server import main; main()";

struct hn_helper {
    hn_arena *arena;
    const char *python, *log;
    hn_logger logger;
    hn_peer *peer;
    bool has_spoken;
};

hn_helper *hn_helper_new(hn_arena *arena, const char *python, const hn_logger *logger)
{
    const char *named = hn_environment("HONE_PYTHON");
    const char *any = HN_ON_WINDOWS ? "python" : "python3";
    const char *usual = hn_path_exists(HONE_PYTHON) ? HONE_PYTHON : any;
    hn_helper *helper = HN_NEW(arena, hn_helper);
    *helper = (hn_helper){arena, named ? named : python ? python : usual, .logger = *logger};
    return helper;
}

bool hn_helper_has_spoken(const hn_helper *helper)
{
    return helper->has_spoken;
}

json_t *hn_question(hn_arena *arena, const char *ask)
{
    json_t *question = hn_document_new(arena);
    hn_put_string(question, "ask", ask);
    return question;
}

static hone_status refuse_missing(const char *cause, hone_error *err)
{
    return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                   "this needs hone's Python extras: run " HN_INSTALL_HUB
                   ", or [export] for a model's ID. HONE_PYTHON names the Python that has them. "
                   "The cause: %s",
                   cause);
}

static hone_status start(hn_helper *helper, hone_error *err)
{
    const char *folder, *words[] = {helper->python, "-c", script, NULL};
    HN_TRY(hn_small_temporary_folder(helper->arena, &folder, err));
    helper->log = hn_path_join(helper->arena, folder, "log");
    hone_error why;
    return hn_peer_start(helper->arena, words, helper->log, &helper->peer, &why) == HONE_OK
               ? HONE_OK
               : refuse_missing(why.message, err);
}

/* With the last line that it printed. */
static hone_status report_end(const hn_helper *helper, hn_arena *arena, hone_error *err)
{
    const hn_mapping *file;
    hn_bytes log =
        hn_file_map(arena, helper->log, &file, NULL) == HONE_OK ? file->bytes : (hn_bytes){0};
    while (log.size && (log.data[log.size - 1] == '\n' || log.data[log.size - 1] == '\r'))
        log.size--;
    size_t first = log.size;
    while (first && log.data[first - 1] != '\n')
        first--;
    const char *last = log.size
                           ? hn_string_from(arena, (hn_bytes){log.data + first, log.size - first})
                           : "it gave no reason, so memory may have run out";
    if (!helper->has_spoken)
        return refuse_missing(hn_format(arena, "%s: %s", helper->python, last), err);
    return hn_fail(err, HONE_ERROR_INTERNAL, "hone's Python process has ended: %s", last);
}

static bool send_message(hn_helper *helper, hn_arena *arena, json_t *message,
                         const hn_record *tensors)
{
    json_t *list = hn_put_array(message, "tensors");
    for (size_t i = 0; tensors && i < tensors->count; i++) {
        const hn_tensor *tensor = tensors->items[i].datum.tensor;
        json_t *entry = hn_put_object(list, NULL), *shape = hn_put_array(entry, "shape");
        hn_put_string(entry, "name", tensors->items[i].name);
        hn_put_string(entry, "dtype", hn_dtype_name(tensor->dtype));
        for (int axis = 0; axis < tensor->rank; axis++)
            hn_put_int(shape, NULL, tensor->dims[axis]);
    }
    const char *text = hn_document_line(arena, message);
    uint64_t size = strlen(text);
    bool sent = hn_peer_write(helper->peer, &size, sizeof size, &helper->logger) &&
                hn_peer_write(helper->peer, text, size, &helper->logger);
    for (size_t i = 0; sent && tensors && i < tensors->count; i++) {
        const hn_tensor *tensor = tensors->items[i].datum.tensor;
        sent = hn_peer_write(helper->peer, tensor->data, tensor->size, &helper->logger);
    }
    return sent;
}

static bool receive_tensor(hn_helper *helper, hn_arena *arena, const json_t *entry, hn_record *out)
{
    hn_dtype dtype = HN_DTYPE_COUNT - 1;
    while (dtype != HN_UNDEFINED && !hn_streq(hn_dtype_name(dtype), hn_get_string(entry, "dtype")))
        dtype--;
    int64_t dims[MOST_AXES];
    int rank = 0;
    HN_EACH_JSON (size, hn_get(entry, "shape"))
        if (rank < MOST_AXES)
            dims[rank++] = json_integer_value(size);
    if (dtype == HN_UNDEFINED)
        return false;
    hn_tensor *tensor = hn_tensor_new(arena, dtype, rank, dims);
    HN_PUSH(arena, *out, (hn_entry){hn_get_string(entry, "name"), hn_datum_of(tensor)});
    return hn_peer_read(helper->peer, hn_tensor_data(tensor), tensor->size, &helper->logger);
}

/* NULL if the process has ended. */
static json_t *receive_message(hn_helper *helper, hn_arena *arena, hn_record *tensors)
{
    uint64_t size;
    if (!hn_peer_read(helper->peer, &size, sizeof size, &helper->logger))
        return NULL;
    helper->has_spoken = true;
    uint8_t *text = HN_ARRAY(arena, uint8_t, size);
    if (!hn_peer_read(helper->peer, text, size, &helper->logger))
        return NULL;
    json_t *message = hn_json_load(arena, (hn_bytes){text, size}, JSON_ALLOW_NUL, NULL);
    HN_EACH_JSON (entry, hn_get(message, "tensors"))
        if (!receive_tensor(helper, arena, entry, tensors))
            return NULL;
    return message;
}

static bool send_text(hn_helper *helper, const json_t *message)
{
    hn_arena *scratch = hn_arena_new();
    json_t *reply = hn_document_new(scratch);
    const hn_mapping *file;
    const char *text;
    hone_error why;
    if (hn_file_map(scratch, hn_get_bytes(scratch, hn_get(message, "read")), &file, &why) !=
        HONE_OK)
        hn_put_string(reply, "unopened", why.message);
    else if (hn_data_text(scratch, file->bytes, &text, &why) != HONE_OK)
        hn_put_string(reply, "problem", why.message);
    else
        hn_put_string(reply, "text", text);
    bool sent = send_message(helper, scratch, reply, NULL);
    hn_arena_free(scratch);
    return sent;
}

hone_status hn_ask(hn_helper *helper, hn_arena *arena, json_t *question, const hn_record *tensors,
                   hn_answer *out, hone_error *err)
{
    *out = (hn_answer){0};
    if (!helper->peer)
        HN_TRY(start(helper, err));
    const hn_logger *logger = &helper->logger;
    for (bool lives = send_message(helper, arena, question, tensors); lives;) {
        const json_t *message = receive_message(helper, arena, &out->tensors);
        if ((out->fields = hn_get(message, "answer")))
            return HONE_OK;
        if (hn_get(message, "error"))
            return hn_fail(err, (hone_status)hn_get_int(message, "status"), "%s",
                           hn_get_string(message, "error"));
        if (hn_get(message, "message"))
            hn_log(logger, (hone_log_level)hn_get_int(message, "level"), "hub", "%s",
                   hn_get_string(message, "message"));
        if (hn_get(message, "task"))
            hn_progress(logger, hn_get_string(message, "task"), (size_t)hn_get_int(message, "done"),
                        (size_t)hn_get_int(message, "total"));
        lives = message && (!hn_get(message, "read") || send_text(helper, message));
    }
    return report_end(helper, arena, err);
}
