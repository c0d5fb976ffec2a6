/* Messages, on stderr and in the log file, and the progress bar. */
#include <string.h>
#include <time.h>

#include "cli.h"

typedef struct severity {
    const char *name;
    const char *colour; /* of its name on the terminal; NULL shows the message alone */
} severity;

static const severity severities[] = {
    [HONE_LOG_DEBUG] = {"debug", "2"},
    [HONE_LOG_INFO] = {"info", NULL},
    [HONE_LOG_WARNING] = {"warning", "1;33"},
};
static const severity failure = {"error", "1;31"};

/* The size of the UTF-8 character at `at`, or 0 if it is broken or would steer a terminal. */
static size_t printable_size(const unsigned char *at)
{
    if (*at < 0x80)
        return *at >= 0x20 && *at != 0x7F;
    size_t size = *at >= 0xF5 ? 0 : *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : *at >= 0xC2 ? 2 : 0;
    unsigned long code = *at & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    bool reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return code < 0xA0 || reorders ? 0 : size;
}

static void put_line(FILE *stream, const char *message)
{
    for (const unsigned char *at = (const unsigned char *)message; *at;) {
        size_t size = printable_size(at);
        if (size)
            fwrite(at, 1, size, stream);
        else
            fprintf(stream, "\\x%02x", *at);
        at += size ? size : 1;
    }
    fputc('\n', stream);
    fflush(stream);
}

static void erase_bar(cli_log *log)
{
    if (log->has_bar)
        fputs("\r\033[K", stderr);
    log->has_bar = false;
}

void cli_log_progress(void *user, const char *task, size_t done, size_t total)
{
    static const char bar[] = "##############################";
    const int width = sizeof bar - 1;
    cli_log *log = user;
    erase_bar(log);
    log->has_bar = done < total;
    if (log->has_bar)
        fprintf(stderr, "%s [%-*.*s] %zu/%zu", task, width,
                (int)(width * (double)done / (double)total), bar, done, total);
    fflush(stderr);
}

static void show(cli_log *log, const severity *kind, const char *message)
{
    erase_bar(log);
    log->last_line = time(NULL);
    if (kind->colour && !log->no_colour && cli_wants_colour())
        fprintf(stderr, "\033[%sm%s:\033[0m ", kind->colour, kind->name);
    else if (kind->colour)
        fprintf(stderr, "%s: ", kind->name);
    put_line(stderr, message);
}

void cli_log_heartbeat(void *user, const char *task, size_t done, size_t total)
{
    const double long_silence = 10;
    cli_log *log = user;
    log->last_line = log->last_line ? log->last_line : time(NULL);
    if (done == total || difftime(time(NULL), log->last_line) < long_silence)
        return;
    char message[256];
    snprintf(message, sizeof message, "%s: %zu of %zu", task, done, total);
    show(log, &severities[HONE_LOG_INFO], message);
}

static void record(FILE *file, const severity *kind, const char *stage, const char *message)
{
    if (!file)
        return;
    struct timespec now = {0};
    timespec_get(&now, TIME_UTC);
    char moment[32];
    strftime(moment, sizeof moment, "%Y-%m-%dT%H:%M:%S", gmtime(&now.tv_sec));
    fprintf(file, "%s.%03ldZ %-7s %s: ", moment, now.tv_nsec / 1000000, kind->name, stage);
    put_line(file, message);
}

void cli_log_message(void *user, hone_log_level level, const char *stage, const char *message)
{
    cli_log *log = user;
    record(log->file, &severities[level], stage, message);
    if (level == HONE_LOG_WARNING && strcmp(message, log->warning) == 0)
        return;
    if (level == HONE_LOG_WARNING)
        snprintf(log->warning, sizeof log->warning, "%s", message);
    if (!log->quiet && level >= log->least)
        show(log, &severities[level], message);
}

void cli_log_written(cli_log *log, const char *path)
{
    char message[FILENAME_MAX];
    snprintf(message, sizeof message, "wrote %s", path);
    cli_log_message(log, HONE_LOG_INFO, "save", message);
}

void cli_log_error(cli_log *log, const char *stage, const char *message)
{
    record(log->file, &failure, stage, message);
    show(log, &failure, message);
}
