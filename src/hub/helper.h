/* The helper: a Python process that runs Hugging Face's packages for hone (python/_hone_hub).
 *
 * A message is its size in 8 bytes, that much JSON, and the bytes of the "tensors" that it lists.
 * hone asks a question. The helper may then send a "message" to log, the progress of a "task", or
 * a path whose text hone is to "read" for it, and ends with an "answer" or an "error". */
#ifndef HN_HUB_HELPER_H
#define HN_HUB_HELPER_H

#include "base/document.h"
#include "base/log.h"
#include "runtime/datum.h"

#define HN_INSTALL_HUB "pip install 'hone-onnx[hub]'"

typedef struct hn_helper hn_helper;

/* In the Python that HONE_PYTHON names, or else in `python`, which may be NULL. It ends with the
 * arena. */
hn_helper *hn_helper_new(hn_arena *arena, const char *python, const hn_logger *logger);

/* Whether Python and hone's package were found. */
bool hn_helper_has_spoken(const hn_helper *helper);

/* An object to fill in. A path goes into it by hn_put_bytes(). */
json_t *hn_question(hn_arena *arena, const char *ask);

typedef struct hn_answer {
    json_t *fields;
    hn_record tensors;
} hn_answer;

/* `tensors` may be NULL. The answer lives in `arena`. The first question starts the process, and
 * fails with HONE_ERROR_NO_RUNTIME if Python or a package is missing. */
hone_status hn_ask(hn_helper *helper, hn_arena *arena, json_t *question, const hn_record *tensors,
                   hn_answer *out, hone_error *err);

#endif
