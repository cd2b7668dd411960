#include "judge/evaluate.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/suffix.h"
#include "util/memory.h"

enum {
    WHOLE_JOB = -1, /* in place of a rank */
};

/* min(), mean() and max() are the same on every rank, so each is worked out once. */
struct known_spread {
    const struct term *term;
    long double value;
};

struct evaluator {
    const struct run *run;
    struct evaluation result;
    struct list spreads;
};

static long double value_of(struct evaluator *evaluator, const struct term *term, int64_t rank);

char *
subject_of_view(const char *name, int64_t *scale)
{
    size_t length = strlen(name);
    struct sdei_suffixes suffixes = {.scope = SDEI_SCOPE_PROCESS}; /* so that it takes no other */

    sdei_suffix_take(name, &length, &suffixes);
    *scale = suffixes.scale;
    return suffixes.scale ? must(strndup(name, length)) : NULL;
}

struct subject
subject_find(const struct run *run, const char *name)
{
    struct subject subject = {run_find_event(run, name), 0};
    char *target = subject.event ? NULL : subject_of_view(name, &subject.scale);

    if (target)
        subject.event = run_find_event(run, target);
    free(target);
    return subject;
}

struct sde_value
subject_value(struct subject subject, struct sde_value unscaled)
{
    if (!subject.scale || unscaled.type == SDE_TYPE_NONE)
        return unscaled;

    struct sde_value real = value_of_real(unscaled.real * (double)subject.scale);
    int64_t product;

    if (unscaled.type == SDE_TYPE_REAL)
        return value_of_integer(real.integer);
    return __builtin_mul_overflow(unscaled.integer, subject.scale, &product)
               ? real
               : value_of_integer(product);
}

const char *
total_absence(struct total total)
{
    return total.is_too_large ? "is too large for 64 bits"
           : total.is_stale   ? "is unavailable from outside the process"
                              : "has no value";
}

static bool
is_scaled(struct total total)
{
    return total.is_estimate && total.largest &&
           total.largest->rank_event->event->kind == KIND_HARDWARE;
}

const char *
total_flaw(struct total total)
{
    return total.is_stale                           ? "is stale"
           : total.is_estimate && !is_scaled(total) ? "is only an estimate"
                                                    : NULL;
}

const char *
total_weakness(struct total total)
{
    return !total.is_final && !total.is_current ? "is not final"
           : is_scaled(total)                   ? "is scaled from multiplexing"
                                                : NULL;
}

char *
explain_unknown_name(const struct run *run, const char *name)
{
    const char *nearest =
        strncmp(name, "PAPI_", strlen("PAPI_")) ? run_nearest_name(run, name) : NULL;

    return nearest ? new_text("never appeared; did you mean %s?", nearest)
                   : new_text("never appeared");
}

/* The first failure stands. */
static long double
give_up(struct evaluator *evaluator, const char *name, const char *cause, int64_t rank)
{
    if (!evaluator->result.failure)
        evaluator->result.failure = rank == WHOLE_JOB
                                        ? new_text("%s %s", name, cause)
                                        : new_text("%s %s on rank %" PRId64, name, cause, rank);
    return NAN;
}

static long double
value_of_name(struct evaluator *evaluator, const char *name, int64_t rank)
{
    struct subject subject = subject_find(evaluator->run, name);

    if (!subject.event) {
        char *cause = explain_unknown_name(evaluator->run, name);

        give_up(evaluator, name, cause, WHOLE_JOB);
        free(cause);
        return NAN;
    }

    const struct rank_event *rank_event =
        rank == WHOLE_JOB ? NULL : event_find_rank_event(subject.event, (uint32_t)rank);
    struct total total = rank == WHOLE_JOB ? total_of_event(subject.event)
                         : rank_event      ? total_of_rank_event(rank_event)
                                           : (struct total){0};

    if (total.is_mixed)
        return give_up(evaluator, name, "is in several states", rank);
    if (total.value.type == SDE_TYPE_NONE)
        return give_up(evaluator, name, total_absence(total), rank);
    if (total_flaw(total))
        return give_up(evaluator, name, total_flaw(total), rank);
    if (total_weakness(total) && !evaluator->result.weakness)
        evaluator->result.weakness = new_text("%s %s", name, total_weakness(total));
    return value_exactly(subject_value(subject, total.value));
}

enum rank_part {
    LACKS_EVENTS,
    HAS_EVENTS,
    HAS_EMPTY_COLLECTION, /* so it has no quantile, and is left out */
};

/* What each rank has of the term's events. The caller frees the array. */
static uint8_t *
ranks_of(struct evaluator *evaluator, const struct term *term)
{
    uint8_t *parts = new_zeroed(evaluator->run->size + 1, sizeof *parts);
    struct list names = {0};

    expression_names(term, &names);
    FOR_EACH(const char, name, &names) {
        const struct event *event = subject_find(evaluator->run, name).event;

        if (!event) {
            value_of_name(evaluator, name, WHOLE_JOB);
            continue;
        }
        FOR_EACH(const struct rank_event, rank_event, &event->rank_events) {
            const struct rank_event *collection =
                event->parent && !event_is_flow(event)
                    ? event_find_rank_event(event->parent, rank_event->rank)
                    : NULL;
            struct sde_value count =
                collection ? total_of_rank_event(collection).value : (struct sde_value){0};

            if (parts[rank_event->rank] != HAS_EMPTY_COLLECTION)
                parts[rank_event->rank] =
                    count.type && !count.integer ? HAS_EMPTY_COLLECTION : HAS_EVENTS;
        }
    }
    if (!names.count)
        memset(parts, HAS_EVENTS, evaluator->run->size);
    list_clear(&names, NULL);
    return parts;
}

static long double
value_over_ranks(struct evaluator *evaluator, const struct term *term)
{
    FOR_EACH(const struct known_spread, known, &evaluator->spreads)
        if (known->term == term)
            return known->value;

    struct known_spread *spread = new_zeroed(1, sizeof *spread);
    uint8_t *parts = ranks_of(evaluator, term);
    uint64_t count = 0, lacking = 0, size = evaluator->run->size;

    for (uint64_t rank = 0; rank < size && !evaluator->result.failure; rank++) {
        lacking += parts[rank] == LACKS_EVENTS;
        if (parts[rank] != HAS_EVENTS)
            continue;

        long double value = value_of(evaluator, term->operands.items[0], (int64_t)rank);

        if (term->kind == TERM_MEAN)
            spread->value += value;
        else if (!count || isnan(value) ||
                 (term->kind == TERM_MINIMUM ? value < spread->value : value > spread->value))
            spread->value = value;
        count++;
    }
    free(parts);
    if (!count)
        give_up(evaluator, "no rank", "has a value", WHOLE_JOB);
    if (lacking && !evaluator->result.weakness)
        evaluator->result.weakness = new_text(
            "it is over only %" PRIu64 " of the job's %" PRIu64 " ranks", size - lacking, size);
    spread->term = term;
    spread->value /= term->kind == TERM_MEAN && count ? (long double)count : 1;
    list_add(&evaluator->spreads, spread);
    return spread->value;
}

static long double
value_of(struct evaluator *evaluator, const struct term *term, int64_t rank)
{
    long double all = term->number;

    if (term->kind == TERM_NAME)
        return value_of_name(evaluator, term->name, rank);
    if (term->kind >= TERM_MINIMUM)
        return value_over_ranks(evaluator, term);
    FOR_EACH(const struct term, operand, &term->operands) {
        long double value = value_of(evaluator, operand, rank);

        if (operand->operation == '/' && value == 0)
            return give_up(evaluator, "there is a", "division by zero", rank);
        all = operand->operation == '+'   ? all + value
              : operand->operation == '-' ? all - value
              : operand->operation == '*' ? all * value
              : operand->operation == '/' ? all / value
                                          : value;
    }
    return all;
}

/* The result is rounded as a gate's bound is, so that 1 / 10 equals 0.1. */
struct evaluation
evaluate(const struct term *expression, const struct run *run)
{
    struct evaluator evaluator = {.run = run};
    long double value = value_of(&evaluator, expression, WHOLE_JOB);

    list_clear(&evaluator.spreads, free);
    evaluator.result.value =
        value == truncl(value) && fabsl(value) <= 0x1p64L ? value : (double)value;
    return evaluator.result;
}
