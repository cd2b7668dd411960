/* A call of the kernel for each block would be too slow. So a scan begins by reading the header,
 * and then all the pages that the last scan used, three times over. The middle value of each word
 * goes into a mirror, along with whether the word has moved: whether its first and last differ.
 *
 * Pages are copied at different times. But if a block has not moved, everything that it links to
 * was complete before the second pass, and the middle values of those were read while it stood as
 * it is. So the mirror serves a scan until that meets a block that has moved, or a page that the
 * mirror lacks. From there until the next metric every read goes to the process, as the mirror is
 * then older than what the scan has seen. Counts may move freely, since nothing hangs on them.
 *
 * For that reason too, a page of which the last scan used only tallies gets all its three copies
 * during the second pass, while it is in the cache. It then serves only for tallies.
 */
#include "observe/arena_copy.h"

#include <errno.h>
#include <stdlib.h>

#include "util/memory.h"

enum {
    PAGE = 4096,
    WINDOW = 1 << 20,
    WORD = sizeof(uint64_t),
    PAGES = WINDOW / PAGE,
    RECENT_WINDOWS = 64,
    PIECE = 16 * PAGE, /* this much is merged while it is in the cache */
};

enum page_state {
    IS_USED = 1,         /* by this scan */
    IS_MIRRORED = 2,     /* in this scan */
    HAS_MOVED = 4,       /* some word of it has */
    IS_MIXED = 8,        /* this scan has used more of it than tallies */
    IS_FOR_TALLIES = 16, /* it is mirrored, but only for them */
};

/* An aligned part of the process's memory. Only the pages in use are ever touched. */
struct window {
    uint64_t base;
    uint8_t pages[PAGES];
    uint8_t moved[WINDOW / LINE]; /* a bit for each word; valid in the pages that have moved */
    uint64_t *words, *second;
};

struct arena_copy {
    struct arena arena;
    uint64_t header_address;
    struct sdei_header header;
    bool wants_holdings;
    uint64_t seen_metrics, seen_holdings; /* the heads of those lists at the last scan */

    struct list windows;
    struct sdei_table windows_by_base;
    struct window
        *recent[RECENT_WINDOWS]; /* a cache of that table, which a scan asks for each block */
    uint64_t used_pages;
    struct list loose; /* the copies that this scan has made outside the mirror */
};

static bool
has_base(const void *window, const void *base)
{
    return ((const struct window *)window)->base == *(const uint64_t *)base;
}

static inline struct window *
find_window(struct arena_copy *copy, uint64_t address)
{
    uint64_t base = address - address % WINDOW;
    struct window **recent = &copy->recent[address / WINDOW % RECENT_WINDOWS];

    if (!*recent || (*recent)->base != base)
        *recent =
            sdei_table_find(&copy->windows_by_base, sdei_hash_word(base / WINDOW), has_base, &base);
    return *recent;
}

/* Call it only for a page that is known to be mapped. Returns its window. */
static struct window *
use_page(struct arena_copy *copy, uint64_t address, bool is_tally)
{
    struct window *window = find_window(copy, address);

    if (!window) {
        window = new_zeroed(1, sizeof *window);
        window->base = address - address % WINDOW;
        window->words = must(aligned_alloc(PAGE, WINDOW));
        window->second = must(aligned_alloc(PAGE, WINDOW));
        list_add(&copy->windows, window);
        hash_table_add(&copy->windows_by_base, sdei_hash_word(window->base / WINDOW), window);
    }
    copy->used_pages += !(window->pages[address % WINDOW / PAGE] & IS_USED);
    window->pages[address % WINDOW / PAGE] |= is_tally ? IS_USED : IS_USED | IS_MIXED;
    return window;
}

/* Returns whether all the pieces, which have one length, were there. */
static bool
fetch(struct arena_copy *copy, const struct iovec *local, const struct iovec *remote, size_t pieces)
{
    ssize_t length = memory_read(&copy->arena.memory, local, remote, pieces);

    if (length < 0 && errno == ESRCH)
        copy->arena.is_lost = true;
    else if (length < 0)
        arena_refuse(&copy->arena, new_text("can no longer be read: %s", strerror(errno)));
    return length == (ssize_t)(pieces * local->iov_len);
}

static bool
fetch_one(struct arena_copy *copy, uint64_t address, void *bytes, size_t length)
{
    struct iovec remote = memory_piece(address, length);

    return fetch(copy, &(struct iovec){bytes, length}, &remote, 1);
}

static uint64_t
middle_of(uint64_t first, uint64_t second, uint64_t third)
{
    uint64_t low = first < third ? first : third, high = first < third ? third : first;

    return second < low ? low : second > high ? high : second;
}

static void
merge_page(struct window *window, size_t page, const uint64_t *second, const uint64_t *third)
{
    size_t start = page * PAGE / WORD;
    uint64_t *first = window->words + start;

    window->pages[page] |= window->pages[page] & IS_MIXED ? IS_MIRRORED : IS_FOR_TALLIES;
    if (!memcmp(first, third, PAGE))
        return;
    window->pages[page] |= HAS_MOVED;
    for (size_t line = 0; line < PAGE / WORD; line += LINE / WORD) {
        unsigned moved = 0;

        for (size_t i = 0; i < LINE / WORD; i++)
            moved |= (unsigned)(first[line + i] != third[line + i]) << i;
        window->moved[(start + line) / 8] = (uint8_t)moved;
        for (; moved; moved &= moved - 1) {
            size_t i = line + (size_t)__builtin_ctz(moved);

            first[i] = middle_of(first[i], second[i], third[i]);
        }
    }
}

/* Returns false if a page is not there any more. */
static bool
copy_pages(struct arena_copy *copy, struct window *window, size_t page, size_t count, int pass)
{
    static _Alignas(PAGE) uint64_t spare[2][PIECE / WORD];
    bool is_mixed = window->pages[page] & IS_MIXED;
    uint64_t *const into[READS] = {window->words + page * PAGE / WORD,
                                   is_mixed ? window->second + page * PAGE / WORD : spare[0],
                                   spare[1]};

    if (!is_mixed && pass != 1)
        return true;
    for (int read = 0; read < READS; read++)
        if ((!is_mixed || read == pass) &&
            !fetch_one(copy, window->base + page * PAGE, into[read], count * PAGE))
            return false;
    for (size_t i = 0; (!is_mixed || pass == READS - 1) && i < count; i++)
        merge_page(window, page + i, into[1] + i * PAGE / WORD, into[2] + i * PAGE / WORD);
    return true;
}

/* Copies a window's used pages, and those of one sort that lie together at once. */
static bool
copy_window(struct arena_copy *copy, struct window *window, int pass)
{
    for (size_t page = 0, count; page < PAGES; page += count) {
        uint8_t state = window->pages[page];

        for (count = 1; count < PIECE / PAGE && page + count < PAGES &&
                        !((window->pages[page + count] ^ state) & (IS_USED | IS_MIXED));
             count++)
            continue;
        if ((state & IS_USED) && !copy_pages(copy, window, page, count, pass))
            return false;
    }
    return true;
}

static void
keep_page_bits(const struct arena_copy *copy, uint8_t bits)
{
    FOR_EACH(struct window, window, &copy->windows)
        for (size_t page = 0; page < PAGES; page++)
            window->pages[page] &= bits;
}

static void
fill_mirror(struct arena_copy *copy)
{
    bool is_whole = true;

    keep_page_bits(copy, IS_USED | IS_MIXED);
    for (int pass = 0; pass < READS; pass++)
        FOR_EACH(struct window, window, &copy->windows)
            is_whole = is_whole && copy_window(copy, window, pass);
    keep_page_bits(copy, is_whole ? IS_MIRRORED | IS_FOR_TALLIES | HAS_MOVED : 0);
    copy->used_pages = 0;
}

/* `block` may be just some bytes of a text. */
static uint32_t
type_of(const void *block, uint64_t address, size_t length)
{
    return length >= sizeof(struct sdei_block) && address % WORD == 0
               ? ((const struct sdei_block *)block)->type
               : 0;
}

/* A metric that has changed meanwhile is marked as changing, so that the scan tries again. */
static const void *
read_afresh(struct arena_copy *copy, uint64_t address, size_t length)
{
    size_t skipped = address % LINE, size = (skipped + length + LINE - 1) / LINE * LINE;
    size_t count = size / WORD, state = (skipped + offsetof(struct sdei_metric, state)) / WORD;
    uint64_t *words = must(aligned_alloc(LINE, READS * size));
    struct iovec piece = memory_piece(address - skipped, size);

    copy->arena.reads_afresh = true;
    if (!fetch(copy,
               (struct iovec[]){{words, size}, {words + count, size}, {words + 2 * count, size}},
               (struct iovec[]){piece, piece, piece}, READS)) {
        free(words);
        return NULL;
    }

    bool has_changed = state < count && words[state] != words[2 * count + state];
    uint64_t *merged = must(malloc(size));
    char *bytes = (char *)merged + skipped;

    for (size_t i = 0; i < count; i++)
        merged[i] = middle_of(words[i], words[count + i], words[2 * count + i]);
    free(words);
    list_add(&copy->loose, merged);
    if (has_changed && length == sizeof(struct sdei_metric) &&
        type_of(bytes, address, length) == SDEI_BLOCK_METRIC)
        ((struct sdei_metric *)(void *)bytes)->state |= SDEI_METRIC_CHANGING;
    for (uint64_t page = address - address % PAGE; page < address + length; page += PAGE)
        use_page(copy, page, type_of(bytes, address, length) == SDEI_BLOCK_TALLY);
    return bytes;
}

/* Whether a block in the mirror is as good as a new copy. */
static bool
is_settled(const struct window *window, size_t offset, size_t length, bool may_have_moved)
{
    const void *block = (const char *)window->words + offset;
    uint32_t type = type_of(block, offset, length);
    bool is_metric = type == SDEI_BLOCK_METRIC && length == sizeof(struct sdei_metric);

    if (type == SDEI_BLOCK_BINS)
        return true;
    if (is_metric && (((const struct sdei_metric *)block)->state & SDEI_METRIC_CHANGING))
        return false;
    for (size_t word = offset / WORD; may_have_moved && word * WORD < offset + length; word++)
        if ((window->pages[word * WORD / PAGE] & HAS_MOVED) &&
            (window->moved[word / 8] >> word % 8 & 1) &&
            !(is_metric && word * WORD == offset + offsetof(struct sdei_metric, value)))
            return false;
    return true;
}

static const void *
read_copy(struct sdei_scan *scan, uint64_t address, size_t length)
{
    struct arena_copy *copy = scan->user;
    struct window *window = find_window(copy, address);
    size_t offset = address % WINDOW;
    unsigned all = IS_MIRRORED, any = 0;

    if (!arena_charge(&copy->arena, length) || address + length + LINE < address)
        return NULL;
    if (copy->arena.reads_afresh || !window || offset + length > WINDOW)
        return read_afresh(copy, address, length);
    if ((window->pages[offset / PAGE] & (IS_MIRRORED | IS_FOR_TALLIES)) &&
        offset % PAGE + length <= PAGE &&
        type_of((const char *)window->words + offset, offset, length) == SDEI_BLOCK_TALLY) {
        if (!(window->pages[offset / PAGE] & IS_USED))
            use_page(copy, address, true);
        return (const char *)window->words + offset;
    }
    for (size_t page = offset / PAGE; page * PAGE < offset + length; page++) {
        all &= window->pages[page];
        any |= window->pages[page];
        if (all && !(window->pages[page] & IS_MIXED))
            use_page(copy, window->base + page * PAGE, false);
    }
    return all && is_settled(window, offset, length, any & HAS_MOVED)
               ? (const char *)window->words + offset
               : read_afresh(copy, address, length);
}

/* For the search below, which only finds pages. It copies each once, and trusts even less. */
static uint64_t
peek(struct arena_copy *copy, uint64_t address)
{
    static _Alignas(PAGE) uint64_t page[PAGE / WORD];
    struct window *window = find_window(copy, address);
    size_t offset = address % WINDOW;

    if (!address || address % WORD || !arena_charge(&copy->arena, WORD))
        return 0;
    if (!window || !(window->pages[offset / PAGE] & IS_MIRRORED)) {
        if (!fetch_one(copy, address - address % PAGE, page, PAGE))
            return 0;
        window = use_page(copy, address, false);
        window->pages[offset / PAGE] |= IS_MIRRORED;
        memcpy((char *)window->words + (offset - offset % PAGE), page, PAGE);
    }
    return window->words[offset / WORD];
}

#define PEEK(copy, address, type, field) peek(copy, (address) + offsetof(type, field))

static void
visit_list(struct arena_copy *copy, uint64_t block, uint64_t known)
{
    for (; block && block != known; block = PEEK(copy, block, struct sdei_block, next))
        peek(copy, block);
}

/* Has the mirror take in the blocks of new metrics, or their first scan would read each singly. */
static void
find_new_pages(struct arena_copy *copy)
{
    uint64_t newest = copy->header.metrics;
    uint64_t holdings = copy->wants_holdings ? copy->header.holdings : 0;

    keep_page_bits(copy, IS_USED | IS_MIXED);
    for (uint64_t metric = newest; metric && metric != copy->seen_metrics;
         metric = PEEK(copy, metric, struct sdei_block, next)) {
        struct sdei_metric end;
        uint64_t last_word = PEEK(copy, metric, struct sdei_metric, state);
        uint64_t name = PEEK(copy, metric, struct sdei_metric, name);

        memcpy((char *)&end + offsetof(struct sdei_metric, state), &last_word, WORD);
        peek(copy, metric);
        peek(copy, name - name % WORD);
        visit_list(copy, PEEK(copy, metric, struct sdei_metric, attributes), 0);
        if (end.form == SDEI_FORM_SUM || end.form == SDEI_FORM_GROUP)
            visit_list(copy, PEEK(copy, metric, struct sdei_metric, link), 0);
    }
    visit_list(copy, holdings, copy->seen_holdings);
    copy->seen_metrics = newest;
    copy->seen_holdings = holdings;
    copy->arena.bytes_read = 0;
}

static bool
read_header(struct arena_copy *copy)
{
    list_clear(&copy->loose, free);

    const void *header = read_afresh(copy, copy->header_address, sizeof copy->header);

    if (header)
        memcpy(&copy->header, header, sizeof copy->header);
    else if (!copy->arena.is_lost)
        arena_refuse(&copy->arena, new_text("is damaged: its header is not there"));
    copy->arena.reads_afresh = false;
    return header;
}

static void
begin_scan(struct arena *arena)
{
    struct arena_copy *copy = (struct arena_copy *)arena;

    if (!read_header(copy))
        return;
    find_new_pages(copy);
    fill_mirror(copy);
}

static uint64_t
size_of(struct arena *arena)
{
    return ((const struct arena_copy *)arena)->used_pages * PAGE;
}

static enum arena_life
life_of(struct arena *arena)
{
    uint64_t word;

    if (!arena->memory.core)
        fetch_one((struct arena_copy *)arena, arena->memory.nonce_address, &word, sizeof word);
    return arena->memory.core || arena->is_lost ? ARENA_DEAD : ARENA_ALIVE;
}

static void
free_window(void *item)
{
    struct window *window = item;

    free(window->words);
    free(window->second);
    free(window);
}

static void
free_copies(struct arena *arena)
{
    struct arena_copy *copy = (struct arena_copy *)arena;

    sdei_table_forget(&copy->windows_by_base);
    list_clear(&copy->windows, free_window);
    list_clear(&copy->loose, free);
}

struct arena *
arena_copy_open(char *name, const struct memory *memory, uint64_t header, bool wants_holdings)
{
    static const struct arena_source source = {read_copy, size_of, life_of, free_copies,
                                               .begin_scan = begin_scan};
    struct arena_copy *copy = new_zeroed(1, sizeof *copy);

    copy->arena = (struct arena){name, &source, &copy->header, .is_copy = true, .memory = *memory};
    copy->header_address = header;
    copy->wants_holdings = wants_holdings;
    if (read_header(copy) && arena_check_header(&copy->arena, &copy->header, sizeof copy->header) &&
        !memory->core)
        copy->arena.memory.nonce_address = copy->header.nonce_address;
    return &copy->arena;
}
