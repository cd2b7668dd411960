/* The plain model: what each set should read, and how many calls each threshold should have made.
 * It calls neither PAPI nor libsde. Each function tells it what the calling thread has done. */
#pragma once

#include "events.h"
#include "turns.h"

enum {
    SETS_PER_THREAD = 4,
    MAX_SETS = MAX_THREADS * SETS_PER_THREAD,
    MAX_ENTRIES = 4,
};

struct threshold {
    int period;          /* 0 if the event is not armed */
    long long order;     /* among all armings */
    long long remaining; /* events until the next crossing */
    long long crossings;
    long long paid; /* the crossings whose calls must have been made by now */
};

/* An event in a set. */
struct entry {
    const struct name *name;
    struct threshold threshold;
};

struct set {
    int number, owner;
    bool exists, is_running;
    bool is_profiled; /* while it is armed */
    int size;
    struct entry entries[MAX_ENTRIES];
    long long baselines[SOURCES], owners_baselines[SOURCES];

    /* History, which changes no value but decides what may be done next. */
    bool has_run_armed;
    bool is_edited;    /* while armed, since its last start */
    bool is_displaced; /* libpapi has started another set since it was last started or changed */
    bool is_read_by_owner;
    int last_reader, last_plain_reader; /* the second leaves out PAPI_accum */
};

extern struct set sets[MAX_SETS];

#define FOR_EACH_SET(each) for (struct set *each = sets; each < sets + MAX_SETS; each++)
#define FOR_EACH_ENTRY(each, of)                                                                   \
    for (struct entry *each = (of)->entries; each < (of)->entries + (of)->size; each++)

void model_begin(void);

bool model_is_armed(struct set *set);
bool model_is_owed_calls(const struct entry *entry);
struct entry *model_find(struct set *set, const struct name *name);

/* Whether libpapi takes the two sets to be of one thread, so that only one of them can run. */
bool model_are_rivals(const struct set *set, const struct set *other);

/* Whether the calling thread's change of the source would count towards the entry's threshold. */
bool model_is_charged(const struct set *set, const struct entry *entry, enum event source);

long long model_level(enum event source);
long long model_value(const struct set *set, const struct entry *entry);

void model_add(enum event source, long long amount);
void model_write(enum event source, long long level);
void model_reset_counter(enum event counter);

void model_add_entry(struct set *set, const struct name *name);
void model_remove_last_entry(struct set *set);
void model_arm(struct set *set, struct entry *entry, int period, bool is_profile);
void model_clean_up(struct set *set);

void model_start(struct set *set);
void model_read(struct set *set, bool is_accum);
void model_reset(struct set *set);
void model_stop(struct set *set);
void model_drain(void);
