/* ONNX Runtime's messages. It has no codes for many failures, so their text must be read. */
#ifndef HN_RUNTIME_MESSAGE_H
#define HN_RUNTIME_MESSAGE_H

#include "runtime/runtime.h"

/* For a user: on one line, without source locations, C++ signatures or the conditions of failed
 * checks. It allocates nothing, so the runtime's own threads may call it. */
void hn_message_clean(const char *message, hone_error *out);

/* The newest IR version that the runtime reads, if that is why it refused a model; else 0. */
int64_t hn_message_ir_limit(const hone_error *refusal);

/* Whether it refused a plugin because one of that name is registered already. */
bool hn_message_says_registered(const hone_error *refusal);

/* Adds to a provider's error what is known to get past it. */
void hn_advise_on_failure(hn_provider provider, hone_error *err);

#endif
