// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>

#include "runtime/base/mutex.hpp"
#include "services/openmp/host/image.hpp"

namespace softdpu::openmp {

/// The executables and libraries that have come and gone since the device last heard. They register under the dynamic
/// loader's lock, so nothing here waits for the device. Thread-safe, also across fork. Never destroyed.
class Binaries {
public:
    struct Changes {
        std::vector<const BinaryDescriptor*> gone;
        std::vector<Binary> come;
    };

    void add(const BinaryDescriptor& descriptor);
    /// At exit every binary unregisters, but its code stays, and other threads may still run it.
    void remove(const BinaryDescriptor& descriptor, bool at_exit);

    /// Stays true from `take` until `settle`, so that other threads wait for the changes to be made.
    bool changed() const { return changed_; }
    std::vector<Binary> peek();
    Changes take();
    void settle();

private:
    struct Arrival {
        const BinaryDescriptor* descriptor;
        std::string search_path;
    };
    std::vector<Binary> read_arrivals() const SOFTDPU_REQUIRES(mutex_);

    /// Taken last.
    ProcessMutex mutex_;
    std::vector<Arrival> come_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<const BinaryDescriptor*> gone_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<bool> changed_{false};
};

}  // namespace softdpu::openmp
