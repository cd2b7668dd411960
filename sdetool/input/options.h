/* What the subcommands' options have in common. Everything here fails as bad usage. */
#pragma once

#include <argp.h>
#include <stdint.h>

#include "util/list.h"

/* Stops at the first argument that is no option, so that a command keeps its own. */
void options_parse(const struct argp *parser, int argc, char **argv, void *options);

/* The last resort of a parser: takes the first argument and all that follow as the command. */
error_t options_parse_command(int key, struct argp_state *state, char *const **command);

/* Likewise for one folder. */
error_t options_parse_folder(int key, const char *argument, struct argp_state *state,
                             const char **folder);

/* Adds a copy of a glob or a name to a list. */
void options_add_event(struct list *events, const char *text);

/* "500ms", "2s", "1.5m"; a bare number is milliseconds, as for perf. Returns nanoseconds. */
int64_t options_interval(const char *text);

/* The same with hours too, but a bare number is refused. */
int64_t options_duration(const char *text, const char *option);

/* Adds the ids of "PID[,PID]..." to a list, as pointers. */
void options_add_pids(struct list *pids, const char *text);

int64_t options_count(const char *text, const char *option);

/* The same for a profile's period, which is at most 10^15. */
int64_t options_period(const char *text, const char *option);

int64_t options_seed(const char *text);

/* Takes "EVENT=N" apart, and returns the name, which the caller frees. `count` is left at the N. */
char *options_counted_event(const char *text, const char *option, const char **count);
