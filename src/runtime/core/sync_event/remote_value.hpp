// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "runtime/core/sync_event/value.hpp"

namespace softdpu::sync_event {

/// An imported value. Each operation is a round trip to the exporter's serving thread.
class RemoteValue final : public EventValue {
public:
    static Status open(link::Bytes descriptor, std::unique_ptr<RemoteValue>& made);

    Status apply(link::Atomic operation, uint64_t operand, uint64_t& old) override {
        return import_->atomic(operation, 0, sizeof(uint64_t), operand, 0, old);
    }
    Status watch(std::unique_ptr<ValueWatch>& made) override;

private:
    std::unique_ptr<link::Import> import_;
};

}  // namespace softdpu::sync_event
