// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace softdpu {

/// An order of the numbers from 0 in which two are compared in constant time, and one is moved in amortised logarithmic
/// time: Dietz and Sleator's order-maintenance list.
class OrderList {
public:
    /// Appends numbers until there are `count`.
    void resize(size_t count);
    /// Rises along the order. Any move may change it.
    uint64_t rank(size_t item) const { return links_[item + 1].label - links_[kHead].label; }
    void move_after(size_t item, size_t other);
    void move_before(size_t item, size_t other);

private:
    static constexpr size_t kHead = 0;
    /// The links form a ring, around which the labels rise modulo 2^64.
    struct Link {
        size_t previous = kHead;
        size_t next = kHead;
        uint64_t label = 0;
    };

    void unlink(size_t link);
    void insert_after(size_t link, size_t place);

    std::vector<Link> links_{1};  // The head, and then one for each number.
};

}  // namespace softdpu
