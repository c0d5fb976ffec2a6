#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Ends a message that did not fit with "...", between two UTF-8 characters. */
static void mark_cut(hone_error *err)
{
    size_t end = sizeof err->message - sizeof "...";
    while (end > 0 && ((unsigned char)err->message[end] & 0xC0) == 0x80)
        end--;
    memcpy(err->message + end, "...", sizeof "...");
}

void hn_explain(hone_error *err, const char *format, ...)
{
    if (!err)
        return;
    hone_error fresh = {{0}};
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof fresh.message)
        mark_cut(&fresh);
    *err = fresh;
}

const char *hn_message(const hone_error *err)
{
    return err ? err->message : "";
}
