// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_urom.h>

#include <memory>
#include <string>

#include "runtime/base/status.hpp"

namespace softdpu::urom {

/// One call at a time of the program's allgather.
class Gather {
public:
    Status begin(const doca_urom_domain_oob_coll& oob, std::string part);
    /// IN_PROGRESS until it is complete.
    Status test();
    /// What process `index` gave.
    std::string_view part(size_t index) const;
    /// Also gives up a call that is not complete.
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
