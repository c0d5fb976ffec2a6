/* A process to talk to, over a two-way line on its standard input. */
#ifndef HN_OS_PEER_H
#define HN_OS_PEER_H

#include "base/log.h"
#include "base/text.h"

typedef struct hn_peer hn_peer;

/* Starts `words[0]`, which the system searches for, with `words` up to NULL. What it prints goes to
 * the file `log`. It ends with the arena. */
hone_status hn_peer_start(hn_arena *arena, const char *const *words, const char *log, hn_peer **out,
                          hone_error *err);

/* Each moves all the bytes, or is false since the process has ended. They are cancel points. */
bool hn_peer_write(hn_peer *peer, const void *data, size_t size, const hn_logger *logger);
bool hn_peer_read(hn_peer *peer, void *data, size_t size, const hn_logger *logger);

#endif
