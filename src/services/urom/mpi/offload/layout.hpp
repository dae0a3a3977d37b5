// SPDX-License-Identifier: Apache-2.0
// Where the bytes of an MPI datatype lie, in the order of its type map.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace softdpu::urom::mpi {

/// `count` blocks of `length` bytes, which start `stride` bytes apart.
struct Run {
    int64_t offset = 0;
    int64_t length = 0;
    int64_t count = 1;
    int64_t stride = 0;
};

struct Layout {
    /// Decodes the datatype once, and keeps the result with it. Throws an MpiFailure.
    static std::shared_ptr<const Layout> of(MPI_Datatype type);

    /// Adds `count` copies of `item`: the first at `offset`, and each `stride` bytes after the one before.
    void append(const Layout& item, int64_t offset, int64_t count, int64_t stride);
    void append(Run run);
    /// The layout of so many items in a row.
    Layout times(int64_t count) const;
    /// Whether so many items in a row are one block.
    bool is_contiguous(int64_t count) const;

    std::vector<Run> runs;
    int64_t size = 0;
    int64_t extent = 0;
    MPI_Datatype element = MPI_DATATYPE_NULL;  ///< The first predefined type in it.
};

}  // namespace softdpu::urom::mpi
