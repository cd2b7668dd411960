#include <sde_lib.h>
#include <stdlib.h>
#include <string.h>

struct bucket {
    char *word; /* NULL if the bucket is empty */
    long count;
};

static struct bucket *buckets;
static size_t capacity, distinct;
static void *words, *collisions;

__attribute__((constructor)) static void
register_events(void)
{
    papi_handle_t library = papi_sde_init("WordFreq");

    papi_sde_create_counter(library, "words", PAPI_SDE_DELTA, &words);
    papi_sde_create_counter(library, "collisions", PAPI_SDE_DELTA, &collisions);
    papi_sde_describe_counter(library, "collisions", "Probes that met another word's bucket.");
}

static struct bucket *
find_bucket(const char *word)
{
    unsigned hash = 2166136261;

    for (const char *letter = word; *letter; letter++)
        hash = (hash ^ (unsigned char)*letter) * 16777619;
    for (;; hash++) {
        struct bucket *bucket = &buckets[hash % capacity];

        if (!bucket->word || strcmp(bucket->word, word) == 0)
            return bucket;
        papi_sde_inc_counter(collisions, 1);
    }
}

static void
grow(void)
{
    struct bucket *old = buckets;
    size_t old_capacity = capacity;

    capacity += 16;
    if (!(buckets = calloc(capacity, sizeof *buckets)))
        abort();
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].word)
            *find_bucket(old[i].word) = old[i];
    free(old);
}

/* Returns how often the word has been seen. */
long
wordfreq_add(const char *word)
{
    papi_sde_inc_counter(words, 1);
    if (distinct >= capacity / 2)
        grow();

    struct bucket *bucket = find_bucket(word);

    if (!bucket->word) {
        if (!(bucket->word = strdup(word)))
            abort();
        distinct++;
    }
    return ++bucket->count;
}
