/* ONNX Runtime's messages, made fit for a user. */
#ifndef HN_RUNTIME_MESSAGE_H
#define HN_RUNTIME_MESSAGE_H

#include "base/error.h"

/* On one line, without source locations, C++ signatures or the conditions of failed checks.
 * It allocates nothing, so the runtime's own threads may call it. */
void hn_message_clean(const char *message, hone_error *out);

#endif
