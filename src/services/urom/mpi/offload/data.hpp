// SPDX-License-Identifier: Apache-2.0
// A buffer of the program's, as the contiguous bytes that a worker reads or writes. Those are the program's own memory
// unless the datatype has gaps. Other ranks cannot know that it has, so the call is still offloaded, through a copy.
#pragma once

#include <softdpu/urom_ops.h>

#include "services/urom/mpi/offload/layout.hpp"

namespace softdpu::urom::mpi {

class Data {
public:
    /// `count` items, the first of them `displacement` items into the buffer.
    struct Piece {
        int64_t displacement;
        int64_t count;
    };

    Data() = default;
    /// These throw an MpiFailure.
    Data(const void* buffer, int64_t count, MPI_Datatype type) : Data(buffer, {{0, count}}, type) {}
    Data(const void* buffer, std::vector<Piece> pieces, MPI_Datatype type);

    /// Where the first piece is, or would be with a displacement of 0.
    uint8_t* start() const { return start_; }
    /// Each piece's place from `start`.
    const std::vector<softdpu_urom_part>& parts() const { return parts_; }
    uint64_t bytes() const { return bytes_; }
    bool is_copy() const { return copy_ != nullptr; }

    /// For one piece that is only read: from now on `start` has its bytes as they are now.
    void take_snapshot();

    // These do nothing unless there is a copy.
    void pack() const { copy(/*packs=*/true); }
    void unpack() const { copy(/*packs=*/false); }

private:
    void copy(bool packs) const;

    uintptr_t buffer_ = 0;  ///< 0 for MPI_BOTTOM.
    std::vector<Piece> pieces_;
    std::shared_ptr<const Layout> layout_;
    std::shared_ptr<uint8_t[]> copy_;
    uint8_t* start_ = nullptr;
    std::vector<softdpu_urom_part> parts_;
    uint64_t bytes_ = 0;
};

}  // namespace softdpu::urom::mpi
