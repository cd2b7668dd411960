#include "launch/relay.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "util/memory.h"

/* How long before or after us the witness may get a signal that is sent to every process. */
#define LONGEST_LEAD NANOSECONDS_PER_SECOND
#define LONGEST_LAG (200 * NANOSECONDS_PER_MILLISECOND)
/* How often to ask the witness while a signal is owed. */
#define HEARING_PERIOD (2 * NANOSECONDS_PER_MILLISECOND)

struct owed_signal {
    siginfo_t details;
    int64_t since;
    struct post *post; /* whose witness is as the command was, or NULL if it is owed for certain */
};

static bool
is_stop_signal(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* As in the kernel, a stop and a continue each cancel the other if it is still pending. */
static bool
cancels(int later, int earlier)
{
    return (later == SIGCONT && is_stop_signal(earlier)) ||
           (earlier == SIGCONT && is_stop_signal(later));
}

/* Our own children, limits and witness cause these, and they are no business of the command's. */
static bool
is_our_own(const struct relay *relay, const siginfo_t *details)
{
    int number = details->si_signo;

    if (number == SIGCONT)
        return details->si_pid == relay->outside.witness.pid;
    return (number == SIGCHLD || number == SIGXCPU) && details->si_code > 0;
}

/* Frees the items for which `is_done` is true, and keeps the rest in order. */
static void
remove_where(struct list *list, bool (*is_done)(void *item, void *user), void *user)
{
    size_t kept = 0;

    FOR_EACH(void, item, list) {
        if (is_done(item, user))
            free(item);
        else
            list->items[kept++] = item;
    }
    list->count = kept;
}

static bool
is_spent(void *item, void *now)
{
    const struct sighting *sighting = item;

    return !sighting->number || *(int64_t *)now > sighting->time + LONGEST_LEAD;
}

/* Our own copy of a signal may have stopped us, or been cancelled, before we could take it. Its
 * sighting must not be left to stand for the next one. */
static void
cancel_sightings(struct post *post, int later)
{
    FOR_EACH(struct sighting, sighting, &post->sightings)
        if (cancels(later, (int)sighting->number))
            sighting->number = 0;
}

static void
hear_witness(struct post *post)
{
    struct sighting sighting;

    while (witness_next(&post->witness, &sighting)) {
        cancel_sightings(post, (int)sighting.number);
        list_add(&post->sightings,
                 memcpy(new_zeroed(1, sizeof sighting), &sighting, sizeof sighting));
    }
    remove_where(&post->sightings, is_spent, &(int64_t){monotonic_now()});
}

/* Returns whether the command has had the signal already. Each sighting stands for one signal. */
static bool
take_sighting(const struct owed_signal *owed)
{
    if (!owed->post)
        return false;
    hear_witness(owed->post);
    FOR_EACH(struct sighting, sighting, &owed->post->sightings) {
        if (sighting->number == owed->details.si_signo) {
            sighting->number = 0;
            return true;
        }
    }
    return false;
}

static bool
is_cancelled(void *item, void *later)
{
    return cancels(*(int *)later, ((const struct owed_signal *)item)->details.si_signo);
}

static void
note_signal(struct relay *relay, const siginfo_t *details, bool is_certain)
{
    int number = details->si_signo;

    if (is_our_own(relay, details))
        return;
    relay->has_seen_ctrl_c |= number == SIGINT && details->si_code == SI_KERNEL;
    remove_where(&relay->owed, is_cancelled, &number);

    struct owed_signal *owed = new_zeroed(1, sizeof *owed);
    struct post *post = getpgid(relay->command) == getpgrp() ? &relay->inside : &relay->outside;

    hear_witness(post);
    cancel_sightings(post, number);
    *owed = (struct owed_signal){*details, monotonic_now(), is_certain ? NULL : post};
    list_add(&relay->owed, owed);
}

static bool
settle(void *item, void *user)
{
    const struct owed_signal *owed = item;
    const struct relay *relay = user;
    bool is_due = !owed->post || monotonic_now() >= owed->since + LONGEST_LAG;

    if (take_sighting(owed))
        return true;
    if (is_due && owed->details.si_code == SI_QUEUE)
        sigqueue(relay->command, owed->details.si_signo, owed->details.si_value);
    else if (is_due)
        kill(relay->command, owed->details.si_signo);
    return is_due;
}

/* Waits for the first signal for as long as `timeout`, or for ever if that is NULL. */
static void
take_signals(struct relay *relay, const struct timespec *timeout, bool are_certain)
{
    siginfo_t details;
    sigset_t all;

    sigfillset(&all);
    for (bool has_signal = sigtimedwait(&all, &details, timeout) > 0; has_signal;
         has_signal = sigtimedwait(&all, &details, &(struct timespec){0}) > 0)
        note_signal(relay, &details, are_certain);
    remove_where(&relay->owed, settle, relay);
    hear_witness(&relay->inside); /* so that neither's pipe fills up */
    hear_witness(&relay->outside);
}

int
relay_start(struct relay *relay, heir_function *take_over, void *user)
{
    /* The second holds the first's pipe open, so the heir must be the second to see us go. */
    int error = witness_start(&relay->inside.witness, NULL, NULL);

    return error ? error : witness_start(&relay->outside.witness, take_over, user);
}

void
relay_introduce(struct relay *relay, pid_t command)
{
    relay->command = command;
    witness_tell(&relay->outside.witness, WITNESS_MEET_COMMAND, command);
    take_signals(relay, &(struct timespec){0}, true);
}

void
relay_follow_stop(const struct relay *relay, int number)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, number);
    witness_tell(&relay->outside.witness, WITNESS_WATCH_STOP, relay->command);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    witness_tell(&relay->outside.witness, WITNESS_END_STOP, relay->command);
}

void
relay_hand_over(struct relay *relay)
{
    witness_tell(&relay->outside.witness, WITNESS_FORGET_COMMAND, 0);
    witness_release(&relay->outside.witness);
}

void
relay_wait(struct relay *relay)
{
    take_signals(relay, relay->owed.count ? &(struct timespec){.tv_nsec = HEARING_PERIOD} : NULL,
                 false);
}

void
relay_note_last_signals(struct relay *relay)
{
    siginfo_t details;
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, SIGINT);
    if (sigtimedwait(&only, &details, &(struct timespec){0}) > 0)
        note_signal(relay, &details, false);
}

void
relay_free(struct relay *relay)
{
    witness_dismiss(&relay->inside.witness);
    witness_dismiss(&relay->outside.witness);
    list_clear(&relay->inside.sightings, free);
    list_clear(&relay->outside.sightings, free);
    list_clear(&relay->owed, free);
}
