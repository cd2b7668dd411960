#include "kinds/external.h"

#include "base/pages.h"
#include "kinds/last_value.h"
#include "kinds/metric.h"

enum {
    SMALLEST_PAGE = 4096,
};

struct external {
    struct sdei_source source;
    struct sdei_guard guard;

    /* Written under the registry lock, while the guard is closed and no other thread is inside it.
     * Read inside the guard, or under that lock. */
    papi_sde_fptr_t callback;
    void *address;

    struct sdei_last_value last; /* read when the guard is closed, or callbacks are skipped */

    /* A registration writes the rest under the registry lock, and any thread reads them. The first
     * samples of a revived callback also write `carry` and `may_have_restarted`: see total_for().
     * `carry` is the total minus the level, and lets the total go on from where the previous
     * registration left it. */
    _Atomic uint64_t carry;
    _Atomic uint64_t total_at_registration;
    _Atomic int type;
    _Atomic bool has_value;
    _Atomic bool may_have_restarted; /* a revived callback, until its first sample clears this */

    /* What it stood at when this process was forked from one with a published arena; otherwise 0. A
     * new child writes them, and a revival adjusts them. Any thread reads them. */
    _Atomic uint64_t inherited_level, inherited_total;

    /* The total that the arena got at the last removal, if `was_kept`. Any thread writes them. */
    _Atomic uint64_t kept_total;
    _Atomic bool was_kept;
};

/* Users write their variables with plain stores, so these loads race with them by design, and
 * ThreadSanitizer must ignore them. A stale value is acceptable, and an aligned load is not
 * torn. */
__attribute__((no_sanitize("thread"))) struct sdei_value
sdei_load_typed(const void *address, int type)
{
    switch (type) {
    case PAPI_SDE_int:
        return sdei_integer(*(const volatile int *)address);
    case PAPI_SDE_double:
        return sdei_real(*(const volatile double *)address);
    case PAPI_SDE_float:
        return sdei_real(*(const volatile float *)address);
    default:
        return sdei_integer(*(const volatile long long *)address);
    }
}

static struct sdei_value
fetch(const struct external *external, int type)
{
    if (!external->callback)
        return sdei_load_typed(external->address, type);

    sdei_check_call_out("a callback");

    union sdei_typed result = {external->callback(external->address)};

    atomic_signal_fence(memory_order_seq_cst); /* the union is read through another type */
    return sdei_load_typed(&result, type);
}

static struct sdei_value
load_value(const _Atomic uint64_t *bits, int type)
{
    return sdei_value_from_bits(atomic_load(bits), sdei_type_is_real(type));
}

/* Returns the total for this level. If a revived callback's first value is lower than its last one
 * before the removal, we assume that it has started again from 0, and carry the whole old total.
 * Several threads may find this at once. That is safe, since they all store the same carry, and
 * each does so before it clears the flag. */
static struct sdei_value
total_for(struct external *external, struct sdei_value level, int type)
{
    if (SDEI_UNLIKELY(atomic_load(&external->may_have_restarted))) {
        struct sdei_value birth = load_value(&external->total_at_registration, type);

        if (sdei_value_is_less(sdei_value_add(level, load_value(&external->carry, type)), birth))
            atomic_store(&external->carry, birth.bits);
        atomic_store(&external->may_have_restarted, false);
    }
    return sdei_value_add(level, load_value(&external->carry, type));
}

static void
fetch_sample(struct external *external, int type, struct sdei_sample *sample)
{
    sample->level = fetch(external, type);
    sample->total = total_for(external, sample->level, type);
}

/* The value as a metric has it: the level, or else the change in this process. */
static struct sdei_value
shown_value(const struct external *external, const struct sdei_sample *sample, int type)
{
    if (sdei_event_is_instant(external->source.event))
        return sample->level;

    struct sdei_value change =
        sdei_value_subtract(sample->total, load_value(&external->inherited_total, type));

    return type == PAPI_SDE_int ? sdei_integer((int32_t)change.integer) : change;
}

/* Other processes cannot call a callback, but can see what it last returned to anybody. */
static void
show_result(const struct external *external, const struct sdei_sample *sample, int type)
{
    struct sdei_metric *metric = sdei_metric_of(&external->source);
    uint32_t state = metric ? SDEI_LOAD(&metric->state) : 0;

    if (!metric || (state & SDEI_METRIC_FINAL))
        return;
    SDEI_STORE(&metric->value, shown_value(external, sample, type).bits);
    if (!(state & SDEI_METRIC_COPIED))
        sdei_metric_change_state(metric, SDEI_METRIC_COPIED, 0);
}

static bool
sample_external(struct sdei_source *source, enum sdei_sampling sampling, struct sdei_sample *sample)
{
    struct external *external = (struct external *)source;
    bool may_fetch = sampling == SDEI_CALL_CALLBACKS || source->kind == &sdei_variable_kind;
    struct sdei_pass pass;
    bool is_inside = may_fetch && sdei_guard_enter(&external->guard, &pass);
    int type = atomic_load(&external->type);

    if (!is_inside) {
        sdei_last_value_load(&external->last, sdei_type_is_real(type), sample);
    } else if (source->kind == &sdei_callback_kind) {
        uint32_t ticket = sdei_last_value_take_ticket(&external->last);

        fetch_sample(external, type, sample);
        sdei_last_value_store(&external->last, ticket, sample);
        show_result(external, sample, type);
        sdei_guard_leave(&pass);
    } else {
        fetch_sample(external, type, sample);
        sdei_last_value_store_unordered(&external->last, sample);
        sdei_guard_leave(&pass);
    }
    sample->total_at_registration = atomic_load(&external->total_at_registration);
    sample->is_32_bits = type == PAPI_SDE_int;
    return atomic_load(&external->has_value);
}

static struct sdei_status
write_variable(struct sdei_source *source, uint64_t bits)
{
    struct external *external = (struct external *)source;
    struct sdei_value value = {.bits = bits};
    struct sdei_pass pass;

    if (!sdei_guard_enter(&external->guard, &pass))
        return SDEI_OK;
    switch (atomic_load(&external->type)) {
    case PAPI_SDE_int:
        *(volatile int *)external->address = (int)value.integer;
        break;
    case PAPI_SDE_double:
        *(volatile double *)external->address = value.real;
        break;
    case PAPI_SDE_float:
        *(volatile float *)external->address = (float)value.real;
        break;
    default:
        *(volatile long long *)external->address = value.integer;
    }
    sdei_guard_leave(&pass);
    return SDEI_OK;
}

static bool
is_same_external(const struct sdei_source *source, const void *new_details)
{
    const struct external *external = (const struct external *)source;
    const struct sdei_external_details *details = new_details;

    return details->callback == external->callback && details->address == external->address;
}

/* Returns the level and total from which a revived event starts. A variable is read now. A callback
 * cannot be called here, since the registering thread may hold a lock that the callback takes. So
 * we assume that the same callback goes on from its last value, which total_for() checks later, and
 * that a different callback starts at 0. */
static struct sdei_sample
sample_at_revival(const struct external *external, const struct sdei_external_details *details)
{
    struct sdei_sample sample = {0};

    sdei_last_value_load(&external->last, sdei_type_is_real(details->type), &sample);
    if (!details->callback)
        sample.level = sdei_load_typed(details->address, details->type);
    else if (!is_same_external(&external->source, details))
        sample.level.bits = 0;
    return sample;
}

/* A revived variable's total goes on from the last that a reader in this process saw. The arena may
 * have a later one, and its value must go on from there. */
static void
continue_metric(struct external *external, const struct sdei_sample *first, bool carries_on)
{
    bool was_kept = atomic_load(&external->was_kept) && atomic_exchange(&external->was_kept, false);
    int type = atomic_load(&external->type);
    struct sdei_metric *metric = sdei_metric_of(&external->source);

    /* What it counted between its last reading and its removal is lost. A variable is read at its
     * removal if the arena is published. */
    if (carries_on && (external->callback || !sdei_sharing_has_begun()) && metric &&
        !sdei_event_is_instant(external->source.event) &&
        !(atomic_load(&metric->state) & SDEI_METRIC_FINAL))
        sdei_metric_change_state(metric, SDEI_METRIC_DOUBTED, 0);
    if (!carries_on) {
        SDEI_STORE(&external->inherited_level, 0);
        SDEI_STORE(&external->inherited_total, 0);
        sdei_metric_change_state(metric, 0, SDEI_METRIC_COPIED);
    } else if (was_kept) {
        struct sdei_value unread =
            sdei_value_subtract(load_value(&external->kept_total, type), first->total);

        SDEI_STORE(&external->inherited_total,
                   sdei_value_subtract(load_value(&external->inherited_total, type), unread).bits);
    }
}

static bool
open_external(struct sdei_source *source, const void *new_details, bool is_revival)
{
    const struct sdei_external_details *details = new_details;
    struct external *external = (struct external *)source;
    bool has_value = source->kind == &sdei_callback_kind ? !!details->callback : !!details->address;
    bool carries_on = is_revival && has_value && atomic_load(&external->has_value) &&
                      details->type == atomic_load(&external->type);
    struct sdei_sample first =
        carries_on ? sample_at_revival(external, details) : (struct sdei_sample){0};

    external->callback = details->callback;
    external->address = details->address;
    sdei_last_value_restart(&external->last, &first);
    SDEI_STORE(&external->total_at_registration, first.total.bits);
    SDEI_STORE(&external->carry, sdei_value_subtract(first.total, first.level).bits);
    SDEI_STORE(&external->type, details->type);
    SDEI_STORE(&external->has_value, has_value);
    SDEI_STORE(&external->may_have_restarted, carries_on && details->callback);
    continue_metric(external, &first, carries_on);
    if (has_value)
        sdei_guard_open(&external->guard);
    return carries_on;
}

static void
freeze_variable(struct sdei_event *event, struct sdei_source *source)
{
    struct external *external = (struct external *)source;
    struct sdei_sample sample;

    (void)event;
    sample_external(source, SDEI_SKIP_CALLBACKS, &sample);
    sdei_last_value_store(&external->last, sdei_last_value_take_ticket(&external->last), &sample);
    /* Close now, or a reader could still fetch a later value than the one that was just kept. */
    sdei_guard_close(&external->guard);
}

static void
close_external(struct sdei_source *source)
{
    sdei_guard_close(&((struct external *)source)->guard);
}

static bool
external_points_into(const struct sdei_source *source, struct sdei_range range)
{
    const struct external *external = (const struct external *)source;

    return sdei_range_holds(range, (uintptr_t)external->callback) ||
           sdei_range_holds(range, (uintptr_t)external->address);
}

static const struct sdei_guard *
guard_of(const struct sdei_source *source)
{
    return &((const struct external *)source)->guard;
}

static int
type_of(const struct sdei_source *source)
{
    return atomic_load(&((const struct external *)source)->type);
}

static bool
external_is_real(const struct sdei_source *source)
{
    return sdei_type_is_real(type_of(source));
}

static bool
external_is_32_bits(const struct sdei_source *source)
{
    return type_of(source) == PAPI_SDE_int;
}

/* Nobody has asked for this sample, and the program may have unmapped its variable without harm
 * until now. So the address is tried first, unless it is in `readable`, which then gets its page.
 * Returns false if nothing could be read. */
static bool
sample_unasked(struct external *external, struct sdei_range *readable, struct sdei_sample *sample)
{
    struct sdei_pass pass;

    if (!sdei_guard_enter(&external->guard, &pass))
        return false;

    uintptr_t page = (uintptr_t)external->address / SMALLEST_PAGE * SMALLEST_PAGE;
    bool is_sampled = sdei_range_holds(*readable, page) || sdei_page_is_readable(external->address);

    if (is_sampled) {
        *readable = (struct sdei_range){page, page + SMALLEST_PAGE};
        fetch_sample(external, type_of(&external->source), sample);
    }
    sdei_guard_leave(&pass);
    return is_sampled;
}

static void
note_inheritance(struct sdei_source *source, struct sdei_range *readable)
{
    struct external *external = (struct external *)source;
    struct sdei_sample sample = {0};

    if (source->kind == &sdei_callback_kind || !sample_unasked(external, readable, &sample))
        sdei_last_value_load(&external->last, external_is_real(source), &sample);
    /* A needless store would make the child copy the page. */
    if (SDEI_LOAD(&external->was_kept))
        SDEI_STORE(&external->was_kept, false);
    sdei_store_if_changed(&external->inherited_level, sample.level.bits);
    sdei_store_if_changed(&external->inherited_total, sample.total.bits);
}

static void
show_external(struct sdei_source *source, struct sdei_metric *metric, enum sdei_showing showing)
{
    const struct external *external = (const struct external *)source;
    bool is_instant = sdei_event_is_instant(source->event);
    int type = type_of(source);
    struct sdei_value origin = sdei_value_subtract(load_value(&external->inherited_total, type),
                                                   load_value(&external->carry, type));

    (void)showing;
    SDEI_STORE(&metric->type, (uint8_t)sdei_number_type_of(type));
    SDEI_STORE(&metric->inherited, is_instant ? SDEI_LOAD(&external->inherited_level) : 0);
    if (source->kind == &sdei_variable_kind) {
        SDEI_STORE(&metric->link, (uintptr_t)external->address);
        SDEI_STORE(&metric->origin, is_instant ? 0 : origin.bits);
    }
}

static void
disown_external(struct sdei_source *source, struct sdei_metric *metric)
{
    if (sdei_source_is_live(source))
        show_external(source, metric, SDEI_SHOW_INHERITED);
    sdei_metric_disown_copy(source, metric);
}

static void
copy_to_metric(struct external *external, const struct sdei_sample *sample, bool is_final)
{
    struct sdei_metric *metric = sdei_metric_obtain(&external->source);

    if (!metric)
        return;
    is_final &= !(atomic_load(&metric->state) & SDEI_METRIC_DOUBTED);
    atomic_store(&metric->value, shown_value(external, sample, type_of(&external->source)).bits);
    sdei_metric_change_state(metric, SDEI_METRIC_COPIED | (is_final ? SDEI_METRIC_FINAL : 0), 0);
}

/* A child that has changed nothing is not given an arena for this. */
static void
keep_variable(struct sdei_source *source, bool is_final)
{
    struct external *external = (struct external *)source;
    struct sdei_sample sample = {0};

    if (!sample_unasked(external, &(struct sdei_range){0}, &sample))
        return;
    if (is_final) {
        atomic_store(&external->kept_total, sample.total.bits);
        atomic_store(&external->was_kept, true);
    }
    if (sdei_arena_is_open() || sample.total.bits != SDEI_LOAD(&external->inherited_total))
        copy_to_metric(external, &sample, is_final);
}

/* daemon() ends the parent in a way that nobody sees coming. */
static void
save_variable(struct sdei_source *source)
{
    if (sdei_sharing_is_parent())
        keep_variable(source, false);
}

static void
refresh_callback(struct sdei_source *source, bool is_final)
{
    struct external *external = (struct external *)source;
    struct sdei_sample sample = {0};
    struct sdei_pass pass;

    if (!sdei_guard_enter(&external->guard, &pass))
        return;
    sample_external(source, SDEI_CALL_CALLBACKS, &sample);
    copy_to_metric(external, &sample, is_final);
    sdei_guard_leave(&pass);
}

#define EXTERNAL_ROW                                                                               \
    .size = sizeof(struct external), .is_plain_number = true, .changes_unseen = true,              \
    .open = open_external, .close = close_external, .points_into = external_points_into,           \
    .guard = guard_of, .is_same = is_same_external, .sample = sample_external,                     \
    .show = show_external, .inherit = note_inheritance, .is_real = external_is_real,               \
    .is_32_bits = external_is_32_bits, .disown = disown_external

const struct sdei_kind sdei_variable_kind = {
    EXTERNAL_ROW,
    .name = "variable",
    .number = SDE_KIND_VARIABLE,
    .never_blocks = true,
    .form = SDEI_FORM_VARIABLE,
    .needs = SDEI_NEEDS_SAVING | SDEI_NEEDS_ARENA,
    .freeze = freeze_variable,
    .write = write_variable,
    .save = save_variable,
    .keep = keep_variable,
};

const struct sdei_kind sdei_callback_kind = {
    EXTERNAL_ROW,
    .name = "callback",
    .number = SDE_KIND_CALLBACK,
    .form = SDEI_FORM_COPY,
    .needs = SDEI_NEEDS_SAVING | SDEI_NEEDS_CALLING | SDEI_NEEDS_SAMPLING | SDEI_NEEDS_ARENA,
    .refresh = refresh_callback,
};
