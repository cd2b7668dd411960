#include "observe/attributes.h"

#include "base/limits.h"

const char *
attributes_newest_text(struct sdei_scan *scan, const struct list *attributes,
                       enum sdei_block_type type, char *text)
{
    FOR_EACH(const void, address, attributes) {
        const struct sdei_block *block = sdei_scan_read(scan, (uintptr_t)address, sizeof *block);
        const struct sdei_text_block *found =
            block && block->type == type ? sdei_scan_read(scan, (uintptr_t)address, sizeof *found)
                                         : NULL;

        if (found)
            return arena_scan_text(scan, found->text, text, SDEI_MAX_TEXT + 1);
    }
    return "";
}

static void
write_label(struct writer *writer, struct sdei_scan *scan, uint64_t address, uint64_t index)
{
    static char text[SDEI_MAX_TEXT + 1];
    const struct sdei_text_block *label = sdei_scan_read(scan, address, sizeof *label);

    if (label)
        arena_scan_text(scan, label->text, text, sizeof text);
    if (!label || !arena_scan_is_sound(scan))
        return;
    writer_begin(writer, RECORD_LABEL);
    writer_put(index);
    writer_put(zigzag(label->number));
    writer_put_text(text);
}

static void
write_aggregation(struct writer *writer, struct sdei_scan *scan, uint64_t address, uint64_t index)
{
    const struct sdei_text_block *block = sdei_scan_read(scan, address, sizeof *block);

    if (!block || !arena_scan_is_sound(scan))
        return;
    writer_begin(writer, RECORD_AGGREGATION);
    writer_put(index);
    writer_put((uint64_t)block->number);
}

static void
write_family(struct writer *writer, struct sdei_scan *scan, uint64_t address, uint64_t index)
{
    char key[SDEI_MAX_KEY + 1];
    const struct sdei_text_block *block = sdei_scan_read(scan, address, sizeof *block);

    if (block)
        arena_scan_text(scan, block->text, key, sizeof key);
    if (!block || !arena_scan_is_sound(scan))
        return;
    writer_begin(writer, RECORD_FAMILY);
    writer_put(index);
    writer_put_text(key);
}

static void
write_key(struct writer *writer, struct sdei_top_key key, uint64_t index)
{
    writer_begin(writer, RECORD_KEY);
    writer_put(index);
    writer_put(key.type_id);
    writer_put(key.size);
    for (size_t i = 0; i < key.size && i < sizeof key.bytes; i++)
        writer_put(key.bytes[i]);
}

static void
write_top_counts(struct writer *writer, struct sdei_scan *scan, uint64_t address, size_t size,
                 uint64_t index)
{
    bool has_keys = size >= sizeof(struct sdei_top_counts);
    const struct sdei_top_counts *top = sdei_scan_read(
        scan, address, has_keys ? sizeof *top : offsetof(struct sdei_top_counts, keys));
    size_t count = 0;

    if (!top || !arena_scan_is_sound(scan))
        return;
    writer_begin(writer, RECORD_SET);
    writer_put(index);
    writer_put(top->distinct);
    for (; count < SDEI_TOP_COUNTS && top->counts[count]; count++)
        writer_put(top->counts[count]);
    for (size_t i = 0; has_keys && i < count; i++)
        write_key(writer, top->keys[i], index);
}

void
attributes_write(struct writer *writer, struct sdei_scan *scan, const struct list *attributes,
                 uint64_t index)
{
    for (size_t i = attributes->count; i-- > 0;) {
        uint64_t address = (uintptr_t)attributes->items[i];
        const struct sdei_block *block = sdei_scan_read(scan, address, sizeof *block);
        uint32_t type = block ? block->type : 0;

        if (type == SDEI_BLOCK_LABEL)
            write_label(writer, scan, address, index);
        else if (type == SDEI_BLOCK_AGGREGATION)
            write_aggregation(writer, scan, address, index);
        else if (type == SDEI_BLOCK_KEY)
            write_family(writer, scan, address, index);
        else if (type == SDEI_BLOCK_TOP_COUNTS)
            write_top_counts(writer, scan, address, block->size, index);
    }
}

bool
attributes_distribution(struct sdei_scan *scan, const struct sdei_metric *metric,
                        struct distribution *distribution)
{
    uint64_t next = atomic_load(&metric->attributes);
    struct list octaves = {0};

    for (const struct sdei_octave *octave;
         (octave = sdei_scan_next(scan, &next, SDEI_BLOCK_OCTAVE, sizeof *octave));)
        list_add(&octaves, octave);

    bool has_any = octaves.count && arena_scan_is_sound(scan);

    if (has_any)
        *distribution = distribution_of_octaves(&octaves);
    list_clear(&octaves, NULL);
    return has_any;
}

uint64_t
attributes_owner(struct sdei_scan *scan, const struct sdei_metric *metric)
{
    uint64_t next = atomic_load(&metric->attributes);
    const struct sdei_text_block *owner =
        sdei_scan_next(scan, &next, SDEI_BLOCK_OWNER, sizeof *owner);

    return owner ? (uint64_t)owner->number : 0;
}
