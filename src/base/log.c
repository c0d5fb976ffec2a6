#include "base/log.h"

#include "base/text.h"

void hn_log(const hn_logger *logger, hone_log_level level, const char *stage, const char *format,
            ...)
{
    if (!logger || !logger->write)
        return;
    hn_arena *scratch = hn_arena_new();
    va_list arguments;
    va_start(arguments, format);
    const char *message = hn_vformat(scratch, format, arguments);
    va_end(arguments);
    logger->write(logger->user, level, stage, message);
    hn_arena_free(scratch);
}

bool hn_is_cancelled(const hn_logger *logger)
{
    return logger && logger->cancel && logger->cancel(logger->cancel_user);
}

void hn_cancel_point(const hn_logger *logger)
{
    if (hn_is_cancelled(logger))
        hn_unwind_cancelled();
}

void hn_progress(const hn_logger *logger, const char *task, size_t done, size_t total)
{
    hn_cancel_point(logger);
    if (logger && logger->progress)
        logger->progress(logger->progress_user, task, done, total);
}
