// SPDX-License-Identifier: Apache-2.0
// A task's operands as plain memory, for libraries that know nothing of lists and imports. Bytes are staged only when
// they cannot be used where they lie. Nothing here throws, so it may run on an engine thread.
#pragma once

#include <cstring>
#include <span>

#include "runtime/base/shelf.hpp"
#include "runtime/core/memory/copy.hpp"

namespace softdpu {

class FlatOperands {
    struct Stage {
        std::unique_ptr<uint8_t[]> bytes;
        size_t size = 0;
    };

public:
    /// A context's staging memory, which its tasks share.
    using Stages = Shelf<Stage>;
    /// Secret bytes are wiped from the stage afterwards.
    enum class Content : uint8_t { kPublic, kSecret };

    explicit FlatOperands(Stages& stages, Content content = Content::kPublic) : stages_(stages), content_(content) {}
    FlatOperands(const FlatOperands&) = delete;
    FlatOperands& operator=(const FlatOperands&) = delete;
    ~FlatOperands() { release(); }

    /// Makes `input` the first `length` bytes of the source's data, and `output` a stand-in for the first `room` bytes
    /// of the destination's room. The two never overlap, even if the buffers do.
    Status open(const Buf& source, size_t length, const Buf& destination, size_t room) {
        const Reader from(source);
        to_ = Writer(destination);
        const bool input_staged = !is_plain(from, length);
        output_staged_ =
            !is_plain(to_, room) || (!input_staged && overlap(from.address(), length, to_.address(), room));
        const size_t output_offset = input_staged ? length : 0;
        if (input_staged || output_staged_) SOFTDPU_TRY(reserve(output_offset + (output_staged_ ? room : 0)));
        input_ = {input_staged ? stage_->bytes.get() : from.address(), length};
        output_ = {output_staged_ ? stage_->bytes.get() + output_offset : to_.address(), room};
        return input_staged ? read_bytes(from, stage_->bytes.get(), length) : DOCA_SUCCESS;
    }
    std::span<const uint8_t> input() const { return input_; }
    std::span<uint8_t> output() const { return output_; }
    /// Makes sure that the first `length` bytes of `output` are in the destination.
    Status commit(size_t length) const {
        return output_staged_ ? write_bytes(to_, output_.data(), length) : DOCA_SUCCESS;
    }

    /// For work that needs no single view: calls `visit`, which gives a Status, with each run of the data in turn.
    template <class Visit>
    Status each_run(const Buf& source, Visit&& visit) {
        for (Reader from(source); from.contiguous() > 0;) {
            std::span<const uint8_t> run(from.address(), from.contiguous());
            if (from.mmap().imported() != nullptr) {
                const size_t size = std::min(run.size(), kImportedRunBytes);
                SOFTDPU_TRY(reserve(size));
                SOFTDPU_TRY(read_bytes(from, stage_->bytes.get(), size));
                run = {stage_->bytes.get(), size};
            }
            SOFTDPU_TRY(visit(run));
            from.advance(run.size());
        }
        return DOCA_SUCCESS;
    }

private:
    static constexpr size_t kImportedRunBytes = 1 << 20;
    /// A larger stage is freed after its task.
    static constexpr size_t kMaxKeptBytes = 8 << 20;

    static bool is_plain(const auto& cursor, size_t length) {
        return cursor.mmap().imported() == nullptr && cursor.contiguous() >= length;
    }
    static bool overlap(const uint8_t* a, size_t a_length, const uint8_t* b, size_t b_length) {
        return std::less()(a, b + b_length) && std::less()(b, a + a_length);
    }

    Status reserve(size_t size) {
        release();
        stage_ = stages_.borrow();
        if (stage_ != nullptr && (stage_->bytes == nullptr || stage_->size < size)) {
            stage_->bytes.reset(new (std::nothrow) uint8_t[size]);
            stage_->size = size;
        }
        if (stage_ == nullptr || stage_->bytes == nullptr) {
            stage_.reset();
            return fail(DOCA_ERROR_NO_MEMORY, "there is no memory to stage {} bytes of the task's buffers", size);
        }
        used_ = size;
        return DOCA_SUCCESS;
    }
    void release() {
        if (stage_ == nullptr) return;
        if (content_ == Content::kSecret) ::explicit_bzero(stage_->bytes.get(), used_);
        if (stage_->size > kMaxKeptBytes) stage_->bytes.reset();
        stage_.reset();
    }

    Stages& stages_;
    Content content_;
    Stages::Loan stage_{nullptr, {}};
    size_t used_ = 0;
    std::span<const uint8_t> input_;
    std::span<uint8_t> output_;
    Writer to_;
    bool output_staged_ = false;
};

}  // namespace softdpu
