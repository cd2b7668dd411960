// PAPI's C++ classes for software-defined events. The rules of sde_lib.h apply. Needs C++11.
#ifndef PAPI_SDE_LIB_HPP
#define PAPI_SDE_LIB_HPP

#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <new>
#include <stdexcept>
#include <type_traits>

#include "sde_lib.h"

namespace papi_sde
{
namespace detail
{

// The PAPI_SDE_ type that has T's representation, or -1.
template <typename T>
struct type_code
    : std::integral_constant<int, std::is_integral<T>::value && sizeof(T) == sizeof(long long)
                                      ? PAPI_SDE_long_long
                                  : std::is_same<T, int>::value    ? PAPI_SDE_int
                                  : std::is_same<T, double>::value ? PAPI_SDE_double
                                  : std::is_same<T, float>::value  ? PAPI_SDE_float
                                                                   : -1> {
};

template <typename T>
struct type_code<std::atomic<T>>
    : std::integral_constant<int, sizeof(std::atomic<T>) == sizeof(T) ? type_code<T>::value : -1> {
};

template <typename T>
constexpr int
checked_type_code()
{
    using code = type_code<typename std::remove_cv<T>::type>;
    static_assert(code::value >= 0, "an event must be a 64-bit integer, an int, a double or a "
                                    "float, or a std::atomic of one");
    return code::value;
}

// Adapts a typed callback to papi_sde_fptr_t. One is kept for each distinct pair, for ever, since
// a reader may call it while the program exits.
template <typename T, typename P>
struct Thunk {
    T (*function)(P *);
    P *argument;

    static long long call(void *self)
    {
        const Thunk *thunk = static_cast<const Thunk *>(self);
        const T value = thunk->function(thunk->argument);
        long long bits = 0;

        std::memcpy(&bits, &value, sizeof value);
        return bits;
    }

    static Thunk *obtain(T (*function)(P *), P *argument)
    {
        static std::mutex mutex;
        static std::list<Thunk> *const thunks = new std::list<Thunk>;
        const std::lock_guard<std::mutex> lock(mutex);

        for (Thunk &thunk : *thunks)
            if (thunk.function == function && thunk.argument == argument)
                return &thunk;
        thunks->push_front(Thunk{function, argument});
        return &thunks->front();
    }
};

inline void
check_creation(int result)
{
    if (result == SDE_ENOMEM)
        throw std::bad_alloc();
    if (result != SDE_OK)
        throw std::invalid_argument("libsde refused the event: set PAPI_VERBOSE for the cause");
}

} // namespace detail

// A library. Destroying it removes nothing, so its events may outlive it.
class PapiSde
{
public:
    // The constructors of these three throw on failure. Destroying one leaves its event in place.
    class CreatedCounter
    {
    public:
        CreatedCounter(papi_handle_t library, const char *name, int mode)
        {
            detail::check_creation(papi_sde_create_counter(library, name, mode, &handle_));
        }

        template <typename T>
        int increment(T const &amount)
        {
            return papi_sde_inc_counter(handle_, static_cast<long long>(amount));
        }

        int reset()
        {
            return papi_sde_reset_counter(handle_);
        }

    private:
        void *handle_ = nullptr;
    };

    class Recorder
    {
    public:
        Recorder(papi_handle_t library, const char *name, size_t size,
                 int (*compare)(const void *, const void *))
        {
            detail::check_creation(
                papi_sde_create_recorder(library, name, size, compare, &handle_));
        }

        template <typename T>
        int record(T const &element)
        {
            return papi_sde_record(handle_, sizeof element, &element);
        }

        int reset()
        {
            return papi_sde_reset_recorder(handle_);
        }

    private:
        void *handle_ = nullptr;
    };

    class CountingSet
    {
    public:
        CountingSet(papi_handle_t library, const char *name)
        {
            detail::check_creation(papi_sde_create_counting_set(library, name, &handle_));
        }

        template <typename T>
        int insert(T const &element, uint32_t type_id)
        {
            return insert(sizeof element, element, type_id);
        }

        template <typename T>
        int insert(size_t key_size, T const &element, uint32_t type_id)
        {
            return papi_sde_counting_set_insert(handle_, sizeof element, key_size, &element,
                                                type_id);
        }

        template <typename T>
        int remove(size_t key_size, T const &element, uint32_t type_id)
        {
            return key_size > sizeof element
                       ? SDE_EINVAL
                       : papi_sde_counting_set_remove(handle_, key_size, &element, type_id);
        }

    private:
        void *handle_ = nullptr;
    };

    PapiSde(const char *library_name) : library_(papi_sde_init(library_name))
    {
    }

    template <typename T>
    int register_counter(const char *name, int mode, T &variable)
    {
        if (std::is_const<T>::value && (mode & PAPI_SDE_RW))
            return SDE_EINVAL;
        return papi_sde_register_counter(
            library_, name, mode, detail::checked_type_code<T>(),
            const_cast<void *>(static_cast<const volatile void *>(&variable)));
    }

    template <typename T, typename P>
    int register_counter_cb(const char *name, int mode, T (*callback)(P *), P &argument)
    {
        using Thunk = detail::Thunk<T, P>;
        constexpr int type = detail::checked_type_code<T>();

        // A 64-bit integer comes back as libsde expects it, with no thunk to keep.
        if (type == PAPI_SDE_long_long || !callback)
            return papi_sde_register_counter_cb(
                library_, name, mode, type,
                reinterpret_cast<papi_sde_fptr_t>(reinterpret_cast<void (*)()>(callback)),
                const_cast<void *>(static_cast<const volatile void *>(&argument)));
        return papi_sde_register_counter_cb(library_, name, mode, type, Thunk::call,
                                            Thunk::obtain(callback, &argument));
    }

    int unregister_counter(const char *name)
    {
        return papi_sde_unregister_counter(library_, name);
    }

    int describe_counter(const char *name, const char *description)
    {
        return papi_sde_describe_counter(library_, name, description);
    }

    int add_counter_to_group(const char *name, const char *group_name, uint32_t operation)
    {
        return papi_sde_add_counter_to_group(library_, name, group_name, operation);
    }

    // These three return an object that the caller may delete, or nullptr on failure.
    CreatedCounter *create_counter(const char *name, int mode)
    {
        return create<CreatedCounter>(name, mode);
    }

    Recorder *create_recorder(const char *name, size_t size,
                              int (*compare)(const void *, const void *))
    {
        return create<Recorder>(name, size, compare);
    }

    CountingSet *create_counting_set(const char *name)
    {
        return create<CountingSet>(name);
    }

private:
    template <typename Event, typename... Arguments>
    Event *create(Arguments... arguments)
    {
        try {
            return new Event(library_, arguments...);
        } catch (const std::exception &) {
            return nullptr;
        }
    }

    papi_handle_t library_;
};

template <typename T>
PapiSde::CreatedCounter &
operator+=(PapiSde::CreatedCounter &counter, const T amount)
{
    counter.increment(amount);
    return counter;
}

inline PapiSde::CreatedCounter &
operator++(PapiSde::CreatedCounter &counter)
{
    return counter += 1;
}

inline PapiSde::CreatedCounter &
operator--(PapiSde::CreatedCounter &counter)
{
    return counter += -1;
}

} // namespace papi_sde

#endif
