/* Messages, on stderr and in the log file, and the progress bar. */
#include "base/escape.h"
#include "cli.h"
#include "os/system.h"
#include "os/terminal.h"
#include "os/trace.h"

typedef struct severity {
    const char *name;
    const char *colour; /* of its name on the terminal; NULL shows the message alone */
    hn_trace_level level;
} severity;

static const severity severities[] = {
    [HONE_LOG_DEBUG] = {"debug", "2", HN_TRACE_VERBOSE},
    [HONE_LOG_INFO] = {"info", NULL, HN_TRACE_INFO},
    [HONE_LOG_WARNING] = {"warning", "1;33", HN_TRACE_WARNING},
};
static const severity failure = {"error", "1;31", HN_TRACE_ERROR};

static void put_line(FILE *stream, const char *message)
{
    hn_arena *scratch = hn_arena_new();
    fprintf(stream, "%s\n", hn_escaped(scratch, message));
    fflush(stream);
    hn_arena_free(scratch);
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
    if (kind->colour && !log->no_colour && hn_terminal_has_colour())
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

static void record(const cli_log *log, const severity *kind, const char *stage, const char *message)
{
    hn_trace_write(kind->level, stage, message);
    if (!log->file)
        return;
    struct timespec now = hn_calendar_time();
    char moment[32];
    strftime(moment, sizeof moment, "%Y-%m-%dT%H:%M:%S", gmtime(&now.tv_sec));
    fprintf(log->file, "%s.%03ldZ %-7s %s: ", moment, now.tv_nsec / 1000000, kind->name, stage);
    put_line(log->file, message);
}

void cli_log_message(void *user, hone_log_level level, const char *stage, const char *message)
{
    cli_log *log = user;
    record(log, &severities[level], stage, message);
    if (level == HONE_LOG_WARNING && hn_streq(message, log->warning))
        return;
    if (level == HONE_LOG_WARNING)
        snprintf(log->warning, sizeof log->warning, "%s", message);
    if (!log->quiet && level >= log->least)
        show(log, &severities[level], message);
}

void cli_log_written(cli_log *log, const char *path)
{
    hn_arena *scratch = hn_arena_new();
    cli_log_message(log, HONE_LOG_INFO, "save", hn_format(scratch, "wrote %s", path));
    hn_arena_free(scratch);
}

void cli_log_error(cli_log *log, const char *stage, const char *message)
{
    record(log, &failure, stage, message);
    show(log, &failure, message);
}
