/* The events are in the TraceLogging format, in which each describes itself, so that the tools need
 * no manifest. MinGW lacks the header that would lay them out. */
#include "os/trace.h"

#include "os/windows/windows.h"

#include <evntprov.h>

/* The hash of the name, by which some tools also find it as "*Hone". */
static const GUID provider_id = {
    0x2dd32c72, 0xbd69, 0x5cbd, {0xe3, 0x60, 0x30, 0x31, 0x0d, 0x80, 0x9c, 0xfa}};

/* Each starts with its size in two bytes. The event then has a byte of tags, its name, and the name
 * and type of each field; 1 is a string in UTF-16. */
static const char provider[] = "\x07\0"
                               "Hone";
static const char event[] = "\x18\0"
                            "\0"
                            "Message\0"
                            "Stage\0\x01"
                            "Text\0\x01";
enum { PROVIDER_SIZE = sizeof provider, EVENT_SIZE = sizeof event - 1 };
_Static_assert(PROVIDER_SIZE == 0x07 && EVENT_SIZE == 0x18, "the sizes are stated rightly");

enum { FIELD, ABOUT_EVENT, ABOUT_PROVIDER }; /* what a part of an event holds */
enum { SET_TRAITS = 2, TRACE_LOGGING_CHANNEL = 11 };
enum { LONGEST_TEXT = 4096 }; /* ETW drops an event that does not fit its buffers */

static REGHANDLE registration;

hone_status hn_trace_start(hone_error *err)
{
    ULONG status = EventRegister(&provider_id, NULL, NULL, &registration);
    if (status == ERROR_SUCCESS)
        status = EventSetInformation(registration, (EVENT_INFO_CLASS)SET_TRAITS, (void *)provider,
                                     PROVIDER_SIZE);
    if (status == ERROR_SUCCESS)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_IO, "cannot write ETW events: %s", hn_windows_reason(status));
}

static EVENT_DATA_DESCRIPTOR part(ULONG kind, const void *data, size_t size)
{
    return (EVENT_DATA_DESCRIPTOR){.Ptr = (ULONG_PTR)data, .Size = (ULONG)size, .Reserved = kind};
}

/* On the stack, since the message may be that memory has run out. */
static EVENT_DATA_DESCRIPTOR field(const char *text, wchar_t room[LONGEST_TEXT + 1])
{
    int size = (int)strnlen(text, LONGEST_TEXT);
    size = size ? MultiByteToWideChar(CP_UTF8, 0, text, size, room, LONGEST_TEXT) : 0;
    room[size] = 0;
    return part(FIELD, room, (size_t)(size + 1) * sizeof *room);
}

void hn_trace_write(hn_trace_level level, const char *stage, const char *message)
{
    if (!registration)
        return;
    wchar_t wide[2][LONGEST_TEXT + 1];
    EVENT_DESCRIPTOR kind = {.Channel = TRACE_LOGGING_CHANNEL, .Level = (UCHAR)level, .Keyword = 1};
    EVENT_DATA_DESCRIPTOR parts[] = {part(ABOUT_PROVIDER, provider, PROVIDER_SIZE),
                                     part(ABOUT_EVENT, event, EVENT_SIZE), field(stage, wide[0]),
                                     field(message, wide[1])};
    (void)EventWriteTransfer(registration, &kind, NULL, NULL, HN_COUNT(parts), parts);
}
