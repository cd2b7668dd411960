/* Assertions for Check on how much an event changes across a block:
 *
 *     sde_assert_change("Cache::misses", <, 5) {
 *         run_workload();
 *     }
 *
 * The operator is one of < <= == != >= >. The event may be registered inside the block; one that
 * is still unknown at its end fails. The assertion is made however the block is left. A SUM
 * group keeps what its DELTA members counted, even if they are removed inside the block.
 *
 * The macro is a loop that runs once, so `break` and `continue` inside the block stop at it: they
 * end the block, and do not reach a loop or switch around it.
 */
#ifndef SDE_CHECK_H
#define SDE_CHECK_H

#include <check.h>
#include <string.h>

#include "sde.h"

#define sde_assert_change(name, op, bound)                                                         \
    for (struct sde_check_block SDE_CHECK_BLOCK(__LINE__)                                          \
             __attribute__((cleanup(sde_check_end))) =                                             \
                 sde_check_begin(name, #op, (long double)(bound), __FILE__, __LINE__);             \
         !SDE_CHECK_BLOCK(__LINE__).has_run; SDE_CHECK_BLOCK(__LINE__).has_run = true)

/* The rest is private. */
#define SDE_CHECK_BLOCK(line) SDE_CHECK_PASTE(sde_check_block_, line)
#define SDE_CHECK_PASTE(prefix, line) prefix##line

struct sde_check_block {
    long double bound, before;
    const char *name, *op, *file;
    struct sde_reader *reader;
    int line;
    bool has_run;
};

static inline long double
sde_check_read(struct sde_reader *reader, bool *has_value)
{
    struct sde_value value = {SDE_TYPE_NONE, 0, 0};

    sde_reader_read(reader, &value);
    *has_value = value.type != SDE_TYPE_NONE;
    return value.type == SDE_TYPE_REAL ? (long double)value.real : (long double)value.integer;
}

static inline struct sde_check_block
sde_check_begin(const char *name, const char *op, long double bound, const char *file, int line)
{
    struct sde_check_block block = {bound, 0, name, op, file, NULL, line, false};
    bool has_value;

    if (sde_reader_open(&block.reader, &name, 1, SDE_WAIT | SDE_KEEP_REMOVED) != SDE_OK)
        ck_abort_msg("%s:%d: %s", file, line, sde_last_error());
    block.before = sde_check_read(block.reader, &has_value);
    return block;
}

static inline void
sde_check_end(struct sde_check_block *block)
{
    bool has_value;
    long double change = sde_check_read(block->reader, &has_value) - block->before;
    const char *accepted = change < block->bound    ? " < <= != "
                           : change > block->bound  ? " > >= != "
                           : change >= block->bound ? " == <= >= "
                                                    : " != ";
    char word[8];

    sde_reader_close(block->reader);
    if (!has_value) {
        bool is_known = sde_reader_open(&block->reader, &block->name, 1, 0) == SDE_OK;

        ck_abort_msg("%s:%d: %s: %s", block->file, block->line, block->name,
                     is_known ? "it has no value" : sde_last_error());
    }
    snprintf(word, sizeof word, " %s ", block->op);
    ck_assert_msg(strstr(" < <= == != >= > ", word) != NULL, "%s:%d: unknown operator %s",
                  block->file, block->line, block->op);
    ck_assert_msg(strstr(accepted, word) != NULL, "%s:%d: %s changed by %.19Lg, expected %s %.19Lg",
                  block->file, block->line, block->name, change, block->op, block->bound);
}

#endif
