#include "wordfreq.h"

#include <ctype.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "events.h"

enum {
    FIRST_CAPACITY = 16,
    CLASS_WIDTH = 4, /* word lengths in each class but the last */
    CLASSES = 3,
};

static const char *const class_names[CLASSES] = {"1-4", "5-8", "9+"};

struct bucket {
    char *word; /* NULL if empty */
    uint64_t hash;
    long long count;
};

struct wordfreq {
    struct bucket *buckets;
    size_t capacity, distinct;
    struct wordfreq_totals totals;
};

/* One thread's part of a text, counted into a table that only it touches. */
struct job {
    pthread_t thread;
    struct wordfreq *table;
    const char *text;
    size_t size;
    bool succeeded;
};

struct wordfreq *
wordfreq_new(void)
{
    struct wordfreq *table = calloc(1, sizeof *table);
    struct bucket *buckets = calloc(FIRST_CAPACITY, sizeof *buckets);

    wordfreq_register_events();
    if (!table || !buckets) {
        free(table);
        free(buckets);
        return NULL;
    }
    *table = (struct wordfreq){.buckets = buckets, .capacity = FIRST_CAPACITY};
    return table;
}

void
wordfreq_free(struct wordfreq *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->capacity; i++)
        free(table->buckets[i].word);
    free(table->buckets);
    free(table);
}

/* The word's bucket, or the empty one where it belongs. */
static struct bucket *
find_bucket(struct wordfreq *table, const char *word, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct bucket *bucket = &table->buckets[i & (table->capacity - 1)];

        if (!bucket->word || (bucket->hash == hash && !strcmp(bucket->word, word)))
            return bucket;
        table->totals.collisions++;
        papi_sde_inc_counter(wordfreq_events.collisions, 1);
    }
}

static bool
grow(struct wordfreq *table)
{
    struct bucket *old = table->buckets;
    struct bucket *buckets = calloc(table->capacity * 2, sizeof *buckets);

    if (!buckets)
        return false;
    sde_region_begin(wordfreq_events.grow);
    table->buckets = buckets;
    table->capacity *= 2;
    for (size_t i = 0; i < table->capacity / 2; i++)
        if (old[i].word)
            *find_bucket(table, old[i].word, old[i].hash) = old[i];
    free(old);
    table->totals.resizes++;
    papi_sde_inc_counter(wordfreq_events.resizes, 1);
    sde_region_end(wordfreq_events.grow);
    return true;
}

/* Takes the entry's word, whatever the result. */
static bool
add_entry(struct wordfreq *table, struct bucket entry)
{
    bool has_room = table->distinct < table->capacity / 4 * 3 || grow(table);
    struct bucket *bucket = has_room ? find_bucket(table, entry.word, entry.hash) : NULL;

    if (bucket && !bucket->word) {
        long long length = (long long)strlen(entry.word);

        papi_sde_record(wordfreq_events.word_length, sizeof length, &length);
        papi_sde_counting_set_insert(wordfreq_events.initials, 1, 1, entry.word, 0);
        *bucket = entry;
        table->distinct++;
        return true;
    }
    if (bucket)
        bucket->count += entry.count;
    free(entry.word);
    return has_room;
}

static bool
add_word(struct wordfreq *table, const char *start, size_t length)
{
    char *word = strndup(start, length);

    if (!word)
        return false;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)tolower((unsigned char)word[i]);
    table->totals.words++;
    papi_sde_inc_counter(wordfreq_events.words, 1);
    return add_entry(table, (struct bucket){word, XXH3_64bits(word, length), 1});
}

static size_t
end_of_word(const char *text, size_t size, size_t position)
{
    while (position < size && (isalnum((unsigned char)text[position]) || (text[position] & 0x80)))
        position++;
    return position;
}

size_t
wordfreq_split(const char *text, size_t size, size_t part, size_t parts)
{
    if (part == 0 || part == parts)
        return part ? size : 0;
    return end_of_word(text, size, size / parts * part);
}

static void *
run_job(void *argument)
{
    struct job *job = argument;
    int64_t by_class[CLASSES] = {0}; /* kept here, so that no word pays for finding a member */

    sde_region_begin(wordfreq_events.scan);
    job->succeeded = true;
    for (size_t start = 0, end; job->succeeded && start < job->size; start = end + 1) {
        end = end_of_word(job->text, job->size, start);
        if (end == start)
            continue;

        size_t index = (end - start - 1) / CLASS_WIDTH;

        by_class[index < CLASSES ? index : CLASSES - 1]++;
        job->succeeded = add_word(job->table, job->text + start, end - start);
    }
    for (size_t i = 0; i < CLASSES; i++)
        sde_counter_add(sde_family_counter(wordfreq_events.words_by_length, class_names[i]),
                        by_class[i]);
    sde_region_end(wordfreq_events.scan);
    return NULL;
}

static bool
merge(struct wordfreq *table, struct wordfreq *other)
{
    bool succeeded = true;

    sde_region_begin(wordfreq_events.merge);
    for (size_t i = 0; i < other->capacity; i++) {
        if (other->buckets[i].word)
            succeeded &= add_entry(table, other->buckets[i]);
        other->buckets[i].word = NULL;
    }
    table->totals.words += other->totals.words;
    table->totals.collisions += other->totals.collisions;
    table->totals.resizes += other->totals.resizes;
    sde_region_end(wordfreq_events.merge);
    return succeeded;
}

bool
wordfreq_add_text(struct wordfreq *table, const char *text, size_t size, size_t threads)
{
    struct job *jobs = threads ? calloc(threads, sizeof *jobs) : NULL;
    size_t started = 0;

    if (!jobs)
        return false;
    sde_region_begin(wordfreq_events.add_text);
    for (; started < threads; started++) {
        struct job *job = &jobs[started];
        size_t start = wordfreq_split(text, size, started, threads);

        job->text = text + start;
        job->size = wordfreq_split(text, size, started + 1, threads) - start;
        job->table = started ? wordfreq_new() : table;
        if (started && (!job->table || pthread_create(&job->thread, NULL, run_job, job) != 0)) {
            wordfreq_free(job->table);
            break;
        }
    }
    run_job(&jobs[0]);

    bool succeeded = started == threads && jobs[0].succeeded;

    for (size_t i = 1; i < started; i++) {
        pthread_join(jobs[i].thread, NULL);
        succeeded &= merge(table, jobs[i].table) && jobs[i].succeeded;
        wordfreq_free(jobs[i].table);
    }
    free(jobs);
    sde_region_end(wordfreq_events.add_text);
    return succeeded;
}

struct wordfreq_totals
wordfreq_totals(const struct wordfreq *table)
{
    return table->totals;
}

size_t
wordfreq_distinct(const struct wordfreq *table)
{
    return table->distinct;
}
