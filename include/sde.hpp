// libsde's typed API for C++11 and later. The rules of sde.h apply.
//
// Library, Counter, Histogram, Region and Family are handles: each is one pointer, owns nothing,
// and may be copied, or used by any thread. One that is empty, or whose event has been removed,
// does nothing. So a handle may be a static, even one that is used before its initialiser has run,
// and may outlive the Library that made it. get() gives the C handle, for the rest of the C API.
//
// Errors are never exceptions. A creation that fails gives an empty handle, which tests false, and
// PAPI_VERBOSE prints the cause. An int result is SDE_OK or a negative SDE_E code. Only the
// functions that take or return a std::vector can throw, and only std::bad_alloc.
#ifndef SDE_HPP
#define SDE_HPP

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#if __cplusplus >= 201703L
#include <string_view>
#endif

#include "sde.h"

// Each shared library keeps its own copy of every function, since one may have been built with
// sde_optional.h or SDE_DISABLE and another without.
#define SDE_HPP_LOCAL __attribute__((visibility("hidden")))

namespace sde
{
namespace detail // private
{

// Admits integers of either sign and plain enums, so that a size_t needs no cast. A double, which
// would lose its fraction, does not compile.
template <typename T>
using if_integer = typename std::enable_if<(std::is_integral<T>::value || std::is_enum<T>::value) &&
                                           std::is_convertible<T, std::int64_t>::value &&
                                           sizeof(T) <= sizeof(std::int64_t)>::type;

} // namespace detail

class Counter
{
public:
    constexpr Counter() noexcept = default;

    SDE_HPP_LOCAL constexpr explicit Counter(void *counter) noexcept : counter_(counter)
    {
    }

    // Inline even in a debug build, so that a profile shows the caller. Signal-safe.
    template <typename Integer = int, typename = detail::if_integer<Integer>>
    SDE_HPP_LOCAL __attribute__((always_inline)) void add(Integer amount = 1) const noexcept
    {
        sde_counter_add(counter_, static_cast<std::int64_t>(amount));
    }

    SDE_HPP_LOCAL void *get() const noexcept
    {
        return counter_;
    }

    SDE_HPP_LOCAL explicit operator bool() const noexcept
    {
        return counter_ != nullptr;
    }

private:
    void *counter_ = nullptr;
};

class Histogram
{
public:
    constexpr Histogram() noexcept = default;

    SDE_HPP_LOCAL constexpr explicit Histogram(sde_histogram *histogram) noexcept
        : histogram_(histogram)
    {
    }

    // A value below 0 or above INT64_MAX is SDE_EINVAL. Signal-safe.
    template <typename Integer, typename = detail::if_integer<Integer>>
    SDE_HPP_LOCAL int record(Integer value) const noexcept
    {
        return sde_histogram_record(histogram_, static_cast<std::int64_t>(value));
    }

    SDE_HPP_LOCAL sde_histogram *get() const noexcept
    {
        return histogram_;
    }

    SDE_HPP_LOCAL explicit operator bool() const noexcept
    {
        return histogram_ != nullptr;
    }

private:
    sde_histogram *histogram_ = nullptr;
};

// A ScopedRegion enters it. For an entry that is not a scope, pass get() to sde_region_begin() and
// sde_region_end().
class Region
{
public:
    constexpr Region() noexcept = default;

    SDE_HPP_LOCAL constexpr explicit Region(sde_region *region) noexcept : region_(region)
    {
    }

    SDE_HPP_LOCAL sde_region *get() const noexcept
    {
        return region_;
    }

    SDE_HPP_LOCAL explicit operator bool() const noexcept
    {
        return region_ != nullptr;
    }

private:
    sde_region *region_ = nullptr;
};

// One entry of a region, which ends however the scope is left. It must end on the thread where it
// began, so do not keep one across a co_await. Signal-safe.
class ScopedRegion
{
public:
    // An unnamed one would end at once, so it draws a warning. The attribute is from C++20, but
    // these compilers take it earlier; clang then calls it an extension.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpedantic"
#endif
#if defined(__clang__) ? __clang_major__ >= 10 : __GNUC__ >= 10
    [[nodiscard]]
#endif
    SDE_HPP_LOCAL explicit ScopedRegion(Region region) noexcept
        : region_(region)
    {
        sde_region_begin(region_.get());
    }
#ifdef __clang__
#pragma clang diagnostic pop
#endif

    ScopedRegion(const ScopedRegion &) = delete;
    ScopedRegion &operator=(const ScopedRegion &) = delete;

    SDE_HPP_LOCAL ~ScopedRegion()
    {
        sde_region_end(region_.get());
    }

private:
    Region region_;
};

// family[value] is the counter "name{value}", as sde_family_counter() gives it. An integer is
// written in decimal, so 7 and "7" are one member. A string that holds a NUL goes to "name{...}".
// Finding a member that exists allocates nothing, but for a string_view of 256 bytes or more.
class Family
{
public:
    constexpr Family() noexcept = default;

    SDE_HPP_LOCAL constexpr explicit Family(sde_family *family) noexcept : family_(family)
    {
    }

    SDE_HPP_LOCAL Counter operator[](const char *value) const noexcept
    {
        return Counter(sde_family_counter(family_, value));
    }

    SDE_HPP_LOCAL Counter operator[](const std::string &value) const noexcept
    {
        return find(value.c_str(), value.size());
    }

#if __cplusplus >= 201703L
    SDE_HPP_LOCAL Counter operator[](std::string_view value) const noexcept
    {
        // A view need not end in a NUL, so it is copied.
        char small[256];
        const bool fits = value.size() < sizeof small;
        char *text = fits ? small : static_cast<char *>(std::malloc(value.size() + 1));

        if (!text)
            return Counter();
        text[value.copy(text, value.size())] = '\0';

        const Counter counter = find(text, value.size());

        if (!fits)
            std::free(text);
        return counter;
    }
#endif

    template <typename Integer, typename = detail::if_integer<Integer>>
    SDE_HPP_LOCAL Counter operator[](Integer value) const noexcept
    {
        // The + turns an enum into its integer type.
        const bool is_negative =
            std::is_signed<decltype(+value)>::value && static_cast<std::int64_t>(value) < 0;
        const auto bits = static_cast<std::uint64_t>(+value);
        std::uint64_t rest = is_negative ? 0 - bits : bits;
        char text[sizeof "-18446744073709551615"];
        char *start = text + sizeof text;

        *--start = '\0';
        do {
            *--start = static_cast<char>('0' + rest % 10);
            rest /= 10;
        } while (rest);
        if (is_negative)
            *--start = '-';
        return (*this)[start];
    }

    // 'N' could mean "N" or "78".
    Counter operator[](char) const = delete;

    SDE_HPP_LOCAL int set_limit(std::size_t members) const noexcept
    {
        return sde_family_set_limit(family_, members);
    }

    SDE_HPP_LOCAL sde_family *get() const noexcept
    {
        return family_;
    }

    SDE_HPP_LOCAL explicit operator bool() const noexcept
    {
        return family_ != nullptr;
    }

private:
    SDE_HPP_LOCAL Counter find(const char *text, std::size_t size) const noexcept
    {
        return (*this)[std::strlen(text) == size ? text : nullptr];
    }

    sde_family *family_ = nullptr;
};

// Destroying it removes nothing. Asking again for a name gives the same event.
class Library
{
public:
    constexpr Library() noexcept = default;

    SDE_HPP_LOCAL explicit Library(const char *name) noexcept : library_(papi_sde_init(name))
    {
    }

    SDE_HPP_LOCAL Counter counter(const char *name, int mode = PAPI_SDE_DELTA) const noexcept
    {
        void *made = nullptr;

        papi_sde_create_counter(library_, name, mode, &made);
        return Counter(made);
    }

    SDE_HPP_LOCAL Histogram histogram(const char *name) const noexcept
    {
        sde_histogram *made = nullptr;

        sde_histogram_create(library_, name, &made);
        return Histogram(made);
    }

    SDE_HPP_LOCAL Region region(const char *name) const noexcept
    {
        sde_region *made = nullptr;

        sde_region_create(library_, name, &made);
        return Region(made);
    }

    SDE_HPP_LOCAL Family family(const char *name, const char *key) const noexcept
    {
        sde_family *made = nullptr;

        sde_family_create(library_, name, key, &made);
        return Family(made);
    }

    SDE_HPP_LOCAL int describe(const char *name, const char *description) const noexcept
    {
        return papi_sde_describe_counter(library_, name, description);
    }

    SDE_HPP_LOCAL int set_unit(const char *name, const char *unit) const noexcept
    {
        return sde_set_unit(library_, name, unit);
    }

    SDE_HPP_LOCAL int set_label(const char *name, std::int64_t value,
                                const char *label) const noexcept
    {
        return sde_set_label(library_, name, value, label);
    }

    SDE_HPP_LOCAL int set_aggregation(const char *name, sde_aggregation aggregation) const noexcept
    {
        return sde_set_aggregation(library_, name, aggregation);
    }

    SDE_HPP_LOCAL papi_handle_t get() const noexcept
    {
        return library_;
    }

    SDE_HPP_LOCAL explicit operator bool() const noexcept
    {
        return library_ != nullptr;
    }

private:
    papi_handle_t library_ = nullptr;
};

// Owns a reader of sde.h, and takes its names and flags. If opening fails, it tests false, error()
// gives the code and sde_last_error() the cause. Each name then reads as SDE_TYPE_NONE.
// One that is default-constructed or moved from has no names, and its error() is SDE_EINVAL.
class Reader
{
public:
    constexpr Reader() noexcept = default;

    SDE_HPP_LOCAL explicit Reader(const char *name, unsigned flags = 0) noexcept
    {
        open(&name, 1, flags);
    }

    SDE_HPP_LOCAL explicit Reader(std::initializer_list<const char *> names,
                                  unsigned flags = 0) noexcept
    {
        open(names.begin(), names.size(), flags);
    }

    SDE_HPP_LOCAL explicit Reader(const std::vector<std::string> &names, unsigned flags = 0)
    {
        std::vector<const char *> pointers(names.size());

        for (std::size_t i = 0; i < names.size(); i++)
            pointers[i] = names[i].c_str();
        open(pointers.data(), pointers.size(), flags);
    }

    SDE_HPP_LOCAL Reader(Reader &&other) noexcept
    {
        swap(other);
    }

    SDE_HPP_LOCAL Reader &operator=(Reader &&other) noexcept
    {
        Reader(std::move(other)).swap(*this);
        return *this;
    }

    SDE_HPP_LOCAL ~Reader()
    {
        sde_reader_close(reader_);
    }

    // One value for each name. take() also resets, and loses nothing that is counted meanwhile.
    SDE_HPP_LOCAL std::vector<sde_value> read() const
    {
        std::vector<sde_value> values(size_);

        read(values.data(), values.size());
        return values;
    }

    SDE_HPP_LOCAL std::vector<sde_value> take()
    {
        std::vector<sde_value> values(size_);

        take(values.data(), values.size());
        return values;
    }

    // The same with no allocation. A capacity below size() is SDE_EINVAL.
    SDE_HPP_LOCAL int read(sde_value *values, std::size_t capacity) const noexcept
    {
        return fill(sde_reader_read, values, capacity);
    }

    SDE_HPP_LOCAL int take(sde_value *values, std::size_t capacity) noexcept
    {
        return fill(sde_reader_take, values, capacity);
    }

    SDE_HPP_LOCAL int reset() noexcept
    {
        return reader_ ? sde_reader_reset(reader_) : error_;
    }

    SDE_HPP_LOCAL std::size_t size() const noexcept
    {
        return size_;
    }

    SDE_HPP_LOCAL int error() const noexcept
    {
        return error_;
    }

    SDE_HPP_LOCAL explicit operator bool() const noexcept
    {
        return reader_ != nullptr;
    }

private:
    SDE_HPP_LOCAL void open(const char *const *names, std::size_t count, unsigned flags) noexcept
    {
        size_ = count;
        error_ = sde_reader_open(&reader_, names, count, flags);
    }

    SDE_HPP_LOCAL int fill(int (*call)(sde_reader *, sde_value *), sde_value *values,
                           std::size_t capacity) const noexcept
    {
        if (capacity < size_ || (size_ && !values))
            return SDE_EINVAL;
        if (reader_ && size_)
            return call(reader_, values);
        for (std::size_t i = 0; i < size_; i++)
            values[i] = sde_value{SDE_TYPE_NONE, 0, 0};
        return error_;
    }

    SDE_HPP_LOCAL void swap(Reader &other) noexcept
    {
        std::swap(reader_, other.reader_);
        std::swap(size_, other.size_);
        std::swap(error_, other.error_);
    }

    sde_reader *reader_ = nullptr;
    std::size_t size_ = 0;
    int error_ = SDE_EINVAL;
};

} // namespace sde

#undef SDE_HPP_LOCAL

#endif
