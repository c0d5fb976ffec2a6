#include "os/trace.h"

hone_status hn_trace_start(hone_error *err)
{
    (void)err;
    return HONE_OK;
}

void hn_trace_write(hn_trace_level level, const char *stage, const char *message)
{
    (void)level, (void)stage, (void)message;
}
