// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_urom.h>

#include <memory>
#include <string>

#include "runtime/base/status.hpp"

namespace softdpu::urom {

/// Runs the program's out-of-band allgather, one call at a time.
class OobAllgather {
public:
    Status begin(const doca_urom_domain_oob_coll& oob, std::string part);
    /// Returns IN_PROGRESS until the allgather is complete.
    Status test();
    /// The contribution of process `index`.
    std::string_view part(size_t index) const;
    /// Frees the buffers, and abandons an allgather that is still in progress.
    void reset();
    /// The program's callbacks may drive the progress engine that they were called from.
    bool in_callback() const { return in_callback_; }

private:
    struct Buffers {
        std::string sent;
        std::string received;
    };

    template <class Callback, class... Arguments>
    Status call(Callback callback, Arguments... arguments) {
        in_callback_ = true;
        const Status status = callback(arguments...);
        in_callback_ = false;
        return status;
    }

    bool in_callback_ = false;
    doca_urom_domain_oob_coll oob_{};
    std::unique_ptr<Buffers> buffers_;
    void* request_ = nullptr;
    bool pending_ = false;
};

}  // namespace softdpu::urom
