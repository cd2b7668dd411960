/* Messages and exit statuses. */
#pragma once

enum {
    EXIT_USAGE = 2,
    EXIT_CANNOT_RUN = 127,
    EXIT_SIGNAL_BASE = 128,
};

/* Both write one line to stderr, with anything unprintable in it escaped. */
__attribute__((format(printf, 1, 2))) void warning(const char *format, ...);
__attribute__((format(printf, 2, 3), noreturn)) void fail(int status, const char *format, ...);
