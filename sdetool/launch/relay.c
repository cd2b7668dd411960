#include "launch/relay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "protocol/clock.h"
#include "util/memory.h"

/* How long before or after us the witness may get a signal that is sent to every process. */
#define LONGEST_LEAD NANOSECONDS_PER_SECOND
#define LONGEST_LAG (200 * NANOSECONDS_PER_MILLISECOND)
/* Two of the same signal that come this close may have become one in the witness. */
#define COALESCING (20 * NANOSECONDS_PER_MILLISECOND)

struct owed_signal {
    siginfo_t details;
    int64_t since;
    bool is_certain; /* the witness was in the wrong group, so what it saw means nothing */
};

static bool
is_stop_signal(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* Our own children, writes and limits cause these, and they are no business of the command's. */
static bool
is_our_own(const siginfo_t *details)
{
    int number = details->si_signo;

    if (number == SIGCHLD || number == SIGXCPU)
        return details->si_code > 0;
    return (number == SIGPIPE || number == SIGXFSZ) && details->si_pid == getpid();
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

/* As in the kernel, a stop and a continue each cancel the other if it is still pending. */
static bool
is_cancelled(void *item, void *number)
{
    int owed = ((const struct owed_signal *)item)->details.si_signo, later = *(int *)number;

    return (later == SIGCONT && is_stop_signal(owed)) || (owed == SIGCONT && is_stop_signal(later));
}

static void
note_signal(struct relay *relay, const siginfo_t *details, bool is_certain)
{
    int number = details->si_signo;

    if (is_our_own(details))
        return;
    relay->has_seen_ctrl_c |= number == SIGINT && details->si_code == SI_KERNEL;
    if (number == SIGCONT || is_stop_signal(number))
        relay->stop_signal = number == SIGCONT ? 0 : number;
    remove_where(&relay->owed, is_cancelled, &number);

    struct owed_signal *owed = new_zeroed(1, sizeof *owed);

    *owed = (struct owed_signal){*details, monotonic_now(), is_certain};
    list_add(&relay->owed, owed);
}

static bool
take_sighting(struct relay *relay, const struct owed_signal *owed)
{
    int number = owed->details.si_signo;

    FOR_EACH(struct sighting, sighting, &relay->sightings) {
        if (sighting->number == number) {
            sighting->number = 0;
            relay->matched_at[number] = owed->since;
            return true;
        }
    }
    return number < SIGRTMIN && relay->matched_at[number] &&
           owed->since - relay->matched_at[number] < COALESCING;
}

struct settling {
    struct relay *relay;
    pid_t command;
    int64_t now;
};

static bool
settle(void *item, void *user)
{
    const struct owed_signal *owed = item;
    const struct settling *settling = user;

    if (take_sighting(settling->relay, owed) && !owed->is_certain)
        return true;
    if (!owed->is_certain && settling->now < owed->since + LONGEST_LAG)
        return false;
    if (owed->details.si_code == SI_QUEUE)
        sigqueue(settling->command, owed->details.si_signo, owed->details.si_value);
    else
        kill(settling->command, owed->details.si_signo);
    return true;
}

static bool
is_spent(void *item, void *user)
{
    const struct sighting *sighting = item;

    return !sighting->number ||
           ((const struct settling *)user)->now > sighting->time + LONGEST_LEAD;
}

void
relay_wait(struct relay *relay, pid_t command, int64_t deadline)
{
    const struct owed_signal *oldest = relay->owed.count ? relay->owed.items[0] : NULL;
    int64_t until =
        oldest && oldest->since + LONGEST_LAG < deadline ? oldest->since + LONGEST_LAG : deadline;
    int64_t now = monotonic_now();
    struct timespec timeout = as_timespec(until > now ? until - now : 0);
    struct sighting sighting;
    siginfo_t details;
    sigset_t all;

    sigfillset(&all);

    bool has_signal = sigtimedwait(&all, &details, &timeout) > 0;
    bool has_moved = witness_follow(&relay->witness, command);
    struct settling settling = {relay, command, monotonic_now()};

    for (; has_signal; has_signal = sigtimedwait(&all, &details, &(struct timespec){0}) > 0)
        note_signal(relay, &details, has_moved);
    while (witness_next(&relay->witness, &sighting))
        list_add(&relay->sightings,
                 memcpy(new_zeroed(1, sizeof sighting), &sighting, sizeof sighting));
    remove_where(&relay->owed, settle, &settling);
    remove_where(&relay->sightings, is_spent, &settling);
}

void
relay_disregard_witness(struct relay *relay, pid_t command)
{
    siginfo_t details;
    sigset_t all;

    sigfillset(&all);
    while (sigtimedwait(&all, &details, &(struct timespec){0}) > 0)
        note_signal(relay, &details, true);
    relay_wait(relay, command, 0);
}

static bool
is_stopped(pid_t command)
{
    siginfo_t change = {0};

    return waitid(P_PID, (id_t)command, &change, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           change.si_pid;
}

/* The signal is made pending before the last look at the command. A continue that comes after that
 * look then cancels it, so we cannot be left stopped while the command runs. */
void
relay_follow_stop(struct relay *relay, pid_t command)
{
    sigset_t only;

    if (!relay->stop_signal || !is_stopped(command))
        return;
    sigemptyset(&only);
    sigaddset(&only, relay->stop_signal);
    raise(relay->stop_signal);
    relay->stop_signal = 0;
    if (is_stopped(command)) {
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        sigprocmask(SIG_BLOCK, &only, NULL);
    } else {
        sigtimedwait(&only, NULL, &(struct timespec){0});
    }
}

void
relay_free(struct relay *relay)
{
    witness_dismiss(&relay->witness);
    list_clear(&relay->owed, free);
    list_clear(&relay->sightings, free);
}
