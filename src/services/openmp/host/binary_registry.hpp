// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "runtime/base/mutex.hpp"
#include "services/openmp/host/abi.hpp"

namespace softdpu::openmp {

/// A copy of what one executable or shared library registers.
struct HostBinary {
    /// A kernel, which has size 0, or a variable.
    struct Symbol {
        uintptr_t address;
        std::string name;
        uint64_t size;
    };
    struct Image {
        uint16_t machine;
        std::string elf;
    };

    /// Throws Error for a format that it does not know.
    explicit HostBinary(const BinaryDescriptor& descriptor);

    const BinaryDescriptor* identity;
    std::string search_path;
    std::vector<Image> images;
    std::vector<Symbol> symbols;
    uint64_t requirements = 0;
};

/// The executables and libraries that were loaded or unloaded since the device's images were last updated. They
/// register under the dynamic loader's lock, so nothing here waits for the device. Thread-safe, also across fork. Never
/// destroyed.
class BinaryRegistry {
public:
    struct Changes {
        std::vector<const BinaryDescriptor*> removed;
        std::vector<HostBinary> added;
    };

    void add(const BinaryDescriptor& descriptor);
    /// At exit every binary unregisters, but its code stays, and other threads may still run it.
    void remove(const BinaryDescriptor& descriptor, bool at_exit);

    /// Stays true from `take` until `mark_applied`, so that other threads wait for the changes to be made.
    bool changed() const { return changed_; }
    std::vector<HostBinary> peek();
    Changes take();
    void mark_applied();

private:
    struct AddedBinary {
        const BinaryDescriptor* descriptor;
        std::string search_path;
    };
    std::vector<HostBinary> read_added() const SOFTDPU_REQUIRES(mutex_);

    /// No other lock is taken while this one is held.
    ProcessMutex mutex_;
    std::vector<AddedBinary> added_ SOFTDPU_GUARDED_BY(mutex_);
    std::vector<const BinaryDescriptor*> removed_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<bool> changed_{false};
};

}  // namespace softdpu::openmp
