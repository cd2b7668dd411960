// Assertions for GoogleTest on how much an event changes across a statement:
//
//     EXPECT_SDE_CHANGE("Cache::misses", <, 5, run_workload());
//
// The operator is one of < <= == != >= >, and the statement may be a block. The event may be
// registered inside it; one that is still unknown afterwards fails. A SUM group keeps what its
// DELTA members counted, even if they are removed meanwhile. Text can be added with <<, as usual.
// If the statement throws or returns, no assertion is made.
#ifndef SDE_GTEST_HPP
#define SDE_GTEST_HPP

#include <gtest/gtest.h>

#include <iomanip>
#include <sstream>
#include <string>

#include "sde.h"

#define EXPECT_SDE_CHANGE(name, op, bound, ...)                                                    \
    SDE_GTEST_CHANGE(ADD_FAILURE, name, op, bound, __VA_ARGS__)
#define ASSERT_SDE_CHANGE(name, op, bound, ...)                                                    \
    SDE_GTEST_CHANGE(GTEST_FAIL, name, op, bound, __VA_ARGS__)

// The rest is private. The loop runs the statement in its first round, and fails in a second. That
// lets the macro be one statement, which ends in the failure's stream.
#define SDE_GTEST_CHANGE(fail, name, op, bound, ...)                                               \
    SDE_GTEST_LOOP(SDE_GTEST_VARIABLE(__COUNTER__), fail, name, op, bound, __VA_ARGS__)
#define SDE_GTEST_LOOP(block, fail, name, op, bound, ...)                                          \
    for (::sde_gtest::Block block(name, #op, static_cast<long double>(bound));                     \
         block.goes_on([](long double sde_change, long double sde_bound) {                         \
             return sde_change op sde_bound;                                                       \
         });)                                                                                      \
        if (block.is_first_round()) {                                                              \
            do {                                                                                   \
                __VA_ARGS__;                                                                       \
            } while (false);                                                                       \
        } else                                                                                     \
            fail() << block.failure()
#define SDE_GTEST_VARIABLE(number) SDE_GTEST_PASTE(sde_gtest_block_, number)
#define SDE_GTEST_PASTE(prefix, number) prefix##number

namespace sde_gtest
{

class Block
{
public:
    Block(const std::string &name, const char *op, long double bound)
        : name_(name), op_(op), bound_(bound)
    {
        open(&reader_, SDE_WAIT | SDE_KEEP_REMOVED);
        read(&before_);
    }

    Block(const Block &) = delete;
    Block &operator=(const Block &) = delete;

    ~Block()
    {
        sde_reader_close(reader_);
    }

    bool goes_on(bool (*holds)(long double change, long double bound))
    {
        if (++round_ == 2 && failure_.empty())
            judge(holds);
        return round_ == 1 || (round_ == 2 && !failure_.empty());
    }

    bool is_first_round() const
    {
        return round_ == 1;
    }

    std::string failure() const
    {
        return failure_ + "\n";
    }

private:
    void open(sde_reader **reader, unsigned flags)
    {
        const char *name = name_.c_str();

        if (sde_reader_open(reader, &name, 1, flags) != SDE_OK)
            failure_ = sde_last_error();
    }

    bool read(long double *number) const
    {
        sde_value value = {SDE_TYPE_NONE, 0, 0};

        if (reader_)
            sde_reader_read(reader_, &value);
        *number = value.type == SDE_TYPE_REAL ? static_cast<long double>(value.real)
                                              : static_cast<long double>(value.integer);
        return value.type != SDE_TYPE_NONE;
    }

    void judge(bool (*holds)(long double change, long double bound))
    {
        std::ostringstream text;
        sde_reader *again = nullptr;
        long double after;

        if (!read(&after)) {
            failure_ = name_ + " has no value";
            open(&again, 0); // if the name is unknown, this finds the nearest
            sde_reader_close(again);
        } else if (!holds(after - before_, bound_)) {
            text << std::setprecision(19) << name_ << " changed by " << after - before_
                 << ", expected " << op_ << " " << bound_;
            failure_ = text.str();
        }
    }

    std::string name_, failure_;
    const char *op_;
    long double bound_, before_ = 0;
    sde_reader *reader_ = nullptr;
    int round_ = 0;
};

} // namespace sde_gtest

#endif
