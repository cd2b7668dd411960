/* The lock-free structures, each by itself, with a rival at every instruction. */
#include <unistd.h>

#include "base/memory.h"
#include "base/pool.h"
#include "everywhere.h"
#include "kinds/chunk_queue.h"
#include "kinds/counter.h"
#include "kinds/last_value.h"
#include "kinds/multiset.h"
#include "registry/lock.h"
#include "thread/thread.h"
#include "threshold/handler.h"
#include "threshold/poll_thread.h"

static struct sdei_pool pool;
static struct sdei_link links[4], *taken, *rivals;

static void
fill_pool(void)
{
    pool = (struct sdei_pool){0};
    for (int i = 0; i < COUNT_OF(links); i++)
        sdei_pool_put(&pool, &links[i]);
}

static void
take_one(void)
{
    taken = sdei_pool_take(&pool);
}

/* The top is then the same as before, and its successor is not. */
static void
take_the_second(void)
{
    struct sdei_link *top = sdei_pool_take(&pool);

    rivals = sdei_pool_take(&pool);
    sdei_pool_put(&pool, top);
}

static void
check_pool_has_the_rest(void)
{
    int left = 0;

    for (const struct sdei_link *link; (link = sdei_pool_take(&pool)); left++)
        REQUIRE(link != taken && link != rivals);
    REQUIRE(taken != rivals && left == COUNT_OF(links) - 2);
}

TEST(a_pool_gives_nothing_out_twice_when_its_top_comes_back)
{
    intrude_everywhere(fill_pool, take_one, take_the_second, check_pool_has_the_rest);
}

enum {
    BLOCK = 4096,
};

static char *last_block, *own_block, *rivals_block;
static long cutting_step;

/* Each block is filled, so one that overlaps another is not all zeros. */
static char *
cut_block(void)
{
    static const char zeros[BLOCK];
    char *block = sdei_alloc_lines(BLOCK);

    REQUIRE(block && !memcmp(block, zeros, BLOCK));
    return memset(block, 1, BLOCK);
}

static void
cut_own(void)
{
    own_block = sdei_alloc_lines(BLOCK);
}

static void
cut_rivals(void)
{
    rivals_block = cut_block();
}

static void
exit_with_whether_slab_is_full(void)
{
    _exit(cut_block() != last_block + BLOCK);
}

static void
exit_with_whether_cuts_met(void)
{
    if (!intrude_at(cutting_step, cut_own, cut_rivals))
        _exit(0);
    REQUIRE(own_block + BLOCK <= rivals_block || rivals_block + BLOCK <= own_block);
    memset(own_block, 1, BLOCK);
    cut_block();
    _exit(1);
}

/* The second case needs a new slab. Each step is in a child, so that all start from one state. */
TEST_EACH(blocks_that_are_cut_at_once_do_not_overlap, 2)
{
    int status;

    do
        last_block = cut_block();
    while ((in_child(exit_with_whether_slab_is_full) != 0) != _i);
    for (; (status = in_child(exit_with_whether_cuts_met)); cutting_step += STEP_STRIDE)
        REQUIRE(WIFEXITED(status));
    ck_assert_int_gt(cutting_step, 10);
}

static struct node {
    struct node *next;
} nodes[2];
static _Atomic(struct node *) head;

static void
empty_list(void)
{
    head = NULL;
}

static void
push_first(void)
{
    SDEI_PUSH(&head, &nodes[0]);
}

static void
push_second(void)
{
    SDEI_PUSH(&head, &nodes[1]);
}

static void
check_both_are_listed(void)
{
    const struct node *first = head;

    REQUIRE(first->next && !first->next->next);
}

TEST(a_list_keeps_both_of_two_pushes)
{
    intrude_everywhere(empty_list, push_first, push_second, check_both_are_listed);
}

static struct sdei_guard guard;
static struct sdei_pass pass_from_parent;

static void
pass_through_and_leave(void)
{
    struct sdei_pass pass;

    REQUIRE(sdei_guard_enter(&guard, &pass));
    sdei_guard_leave(&pass);
    sdei_guard_leave(&pass_from_parent);
    REQUIRE(sdei_guard_is_open(&guard));
    sdei_guard_close(&guard);
    REQUIRE(!sdei_guard_is_draining(&guard));
}

TEST(a_pass_from_before_a_fork_is_not_taken_off_the_childs_count)
{
    sdei_guard_open(&guard);
    ck_assert(sdei_guard_enter(&guard, &pass_from_parent));
    OK(in_child(pass_through_and_leave));
    sdei_guard_leave(&pass_from_parent);
}

static uint32_t parents_epoch, handlers_epoch;

static void
note_epoch(void)
{
    if (parents_epoch)
        handlers_epoch = sdei_fork_epoch();
}

static void
register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, note_epoch);
}

/* So that in a child it runs before libsde's own handler. */
__attribute__((used, section(".preinit_array"))) static void (*const before_load)(void) =
    register_fork_handler;

static void
check_handler_saw_childs_epoch(void)
{
    REQUIRE(handlers_epoch != parents_epoch && handlers_epoch == sdei_fork_epoch());
}

/* Or it would wait for ever for a lock that a lost thread held. */
TEST(an_earlier_fork_handler_is_already_in_the_childs_epoch)
{
    parents_epoch = sdei_fork_epoch();
    OK(in_child(check_handler_saw_childs_epoch));
}

static struct sdei_thread *record;

static void
retain_twice(void)
{
    sdei_thread_retain();
    record = sdei_thread_retain();
}

static void
release(void)
{
    sdei_thread_release(record);
}

static void
check_only_the_thread_refers(void)
{
    REQUIRE(record->references == 1);
}

TEST(two_releases_of_a_thread_both_count)
{
    intrude_everywhere(retain_twice, release, release, check_only_the_thread_refers);
}

static void *counter;
static struct sdei_cell *cell;
static _Atomic uint64_t allowance_end;

static uint64_t
limit_to_allowance(struct sdei_observer *observer, struct sdei_cell *asked_about)
{
    (void)observer, (void)asked_about;
    return allowance_end;
}

static uint64_t
ignore_increment(struct sdei_observer *observer, const struct sdei_increment *increment)
{
    return limit_to_allowance(observer, increment->cell);
}

static void
grant_allowance(void)
{
    allowance_end = sdei_cell_value(cell) + 1000;
    sdei_cell_clear_limit(cell);
}

static void
bump_once(void)
{
    bump(counter, 1);
}

static void
shrink_allowance(void)
{
    allowance_end -= 500;
    sdei_cell_clear_limit_above(cell, allowance_end);
}

static void
check_limit_is_within_allowance(void)
{
    REQUIRE(sdei_cell_tally(cell)->limit <= allowance_end);
}

TEST(a_holder_never_sets_its_limit_from_an_allowance_that_has_shrunk)
{
    static const struct sdei_observer_ops observer_ops = {ignore_increment, limit_to_allowance};

    counter = new_counter("c");
    cell = sdei_counter_own_cell(sdei_as_counter(counter));
    sdei_registry_lock();
    REQUIRE(sdei_counter_obtain_observer(counter, &observer_ops, sizeof(struct sdei_observer)));
    sdei_registry_unlock();
    intrude_everywhere(grant_allowance, bump_once, shrink_allowance,
                       check_limit_is_within_allowance);
}

static struct sdei_last_value last;
static struct sdei_sample loaded;

static void
store_next(void)
{
    uint32_t ticket = sdei_last_value_take_ticket(&last);

    sdei_last_value_store(
        &last, ticket,
        &(struct sdei_sample){.level = sdei_integer(ticket), .total = sdei_integer(ticket)});
}

/* The second store goes to the copy that is being loaded. */
static void
store_twice(void)
{
    store_next();
    store_next();
}

static void
load_last(void)
{
    sdei_last_value_load(&last, false, &loaded);
}

static void
check_sample_is_whole(void)
{
    REQUIRE(loaded.level.integer == loaded.total.integer);
}

TEST(a_last_value_is_never_half_of_two_samples)
{
    intrude_everywhere(store_next, load_last, store_twice, check_sample_is_whole);
}

static struct sdei_tally tally;
static struct sdei_chunk_queue queue = {.shard.part = &tally.part};
static uint64_t element[3], length;
static size_t element_size = sizeof element;

static void
append(void)
{
    element[0] = element[1] = element[2] = queue.appended + 1;
    if (element_size != sizeof(uint64_t) || !sdei_chunk_queue_append_word(&queue, element))
        REQUIRE(sdei_chunk_queue_append(&queue, element, element_size).code == SDE_OK);
}

static void
check_newest_element(void)
{
    uint64_t count = queue.appended, copy[3];

    sdei_chunk_queue_copy(&queue, count - 1, count, element_size, (unsigned char *)copy);
    for (size_t i = 0; i < element_size / sizeof *copy; i++)
        REQUIRE(copy[i] == count);
}

TEST_EACH(an_element_is_whole_once_it_is_counted, 2)
{
    element_size = _i ? sizeof element : sizeof(uint64_t);
    append();
    while (queue.head == queue.tail)
        intrude_at_every_state(append, check_newest_element);
    ck_assert_int_gt(queue.appended, 2);
}

static void
measure_queue(void)
{
    length = sdei_chunk_queue_length(&queue);
}

static void
append_and_discard(void)
{
    append();
    sdei_chunk_queue_discard(&queue);
}

static void
check_length(void)
{
    REQUIRE(length <= 2);
}

TEST(a_length_beside_a_discard_is_never_negative)
{
    intrude_everywhere(append, measure_queue, append_and_discard, check_length);
}

static long long calls_owed, calls_made;

static bool
note_call(void *client, uint64_t phase, void *address)
{
    (void)client, (void)phase, (void)address;
    calls_made++;
    return true;
}

static void
ignore_owed(struct sdei_handler *handler)
{
    (void)handler;
}

static const struct sdei_handler_ops ops = {.call = note_call, .on_owed = ignore_owed};
static struct sdei_handler handler = {.ops = &ops};

static void
owe_one(void)
{
    calls_owed++;
    sdei_handler_owe(&handler, 1);
}

static void
deliver(void)
{
    sdei_handler_deliver_owed(&handler, 0, UINT64_MAX, NULL);
}

static void
check_all_are_made(void)
{
    deliver();
    REQUIRE(calls_made == calls_owed);
}

TEST(a_call_that_is_owed_during_a_delivery_is_not_lost)
{
    handler.owner = sdei_thread_serial();
    owe_one();
    deliver(); /* so that the accounts have their cells */
    intrude_everywhere(owe_one, deliver, owe_one, check_all_are_made);
}

/* The polling thread's work is the test's, so the test acts at the very moments when it is asked.
 */
static atomic_llong questions, ticks, questions_at_second_tick;

static bool is_needed_just_after_asking(void);

static bool
count_tick(void)
{
    ticks++;
    return true;
}

static const struct sdei_poll_work late_work = {is_needed_just_after_asking, count_tick};

/* The first answer is out of date: a starter has come, found the thread, and so started none. */
static bool
is_needed_just_after_asking(void)
{
    if (questions++)
        return !ticks;
    REQUIRE(sdei_poll_thread_ensure(&late_work).code == SDE_OK);
    return false;
}

TEST(the_polling_thread_stays_for_a_need_that_comes_as_it_leaves)
{
    int threads = count_threads();

    OK(sdei_poll_thread_ensure(&late_work).code);
    while (count_threads() > threads)
        sched_yield();
    EQ(ticks, 1);
}

static bool
is_needed_for_two_ticks(void)
{
    questions++;
    return ticks < 2;
}

/* A poll is launched just after the first tick has missed it, when there is no doze to end. */
static bool
miss_a_launch(void)
{
    if (++ticks == 1)
        sdei_poll_thread_wake();
    else if (ticks == 2)
        questions_at_second_tick = questions;
    return ticks > 1;
}

/* The thread asks whether it is needed after each doze, so the questions count those. */
TEST(the_polling_thread_does_not_doze_through_a_launch)
{
    static const struct sdei_poll_work work = {is_needed_for_two_ticks, miss_a_launch};

    OK(sdei_poll_thread_ensure(&work).code);
    await(&questions_at_second_tick, 1);
    EQ(questions_at_second_tick, 1);
}

TEST(a_key_at_its_highest_count_is_refused_and_keeps_that_count)
{
    struct sdei_multiset set = {0};
    struct sdei_key key = sdei_key_of("a", 1, 0);

    OK(sdei_multiset_insert(&set, &key, 1, SDEI_MAX_KEY_COUNT - 1).code);
    OK(sdei_multiset_insert(&set, &key, 1, 1).code);
    EQ(sdei_multiset_insert(&set, &key, 1, 1).code, SDE_EINVAL);
    EQ(sdei_place_count(sdei_multiset_find(&set, &key)), (1LL << 52) - 1);
    EQ(set.total, (1LL << 52) - 1);
    sdei_multiset_clear(&set);
}
