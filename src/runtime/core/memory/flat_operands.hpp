// SPDX-License-Identifier: Apache-2.0
// A task's operands as plain memory, for libraries that know nothing of lists and imports. Bytes are staged only when
// they cannot be used where they lie. Nothing here throws, so it may run on an engine thread.
#pragma once

#include <cstring>
#include <span>

#include "runtime/base/object_pool.hpp"
#include "runtime/core/memory/copy.hpp"

namespace softdpu {

class FlatOperands {
    struct StagingBuffer {
        std::unique_ptr<uint8_t[]> bytes;
        size_t size = 0;
    };

public:
    /// A context's staging memory, which its tasks share.
    using StagingPool = ObjectPool<StagingBuffer>;
    /// Secret bytes are wiped from the staging buffer afterwards.
    enum class Content : uint8_t { kPublic, kSecret };

    explicit FlatOperands(StagingPool& pool, Content content = Content::kPublic) : pool_(pool), content_(content) {}
    FlatOperands(const FlatOperands&) = delete;
    FlatOperands& operator=(const FlatOperands&) = delete;
    ~FlatOperands() { release(); }

    /// Sets `input` to the first `length` bytes of the source's data, and `output` to the first `room` bytes of the
    /// destination's room, or to staged copies. The two never overlap, even if the buffers do.
    Status open(const Buf& source, size_t length, const Buf& destination, size_t room) {
        const BufReader from(source);
        to_ = BufWriter(destination);
        const bool input_staged = !is_contiguous_local(from, length);
        output_staged_ =
            !is_contiguous_local(to_, room) || (!input_staged && overlap(from.address(), length, to_.address(), room));
        const size_t output_offset = input_staged ? length : 0;
        if (input_staged || output_staged_) SOFTDPU_TRY(reserve(output_offset + (output_staged_ ? room : 0)));
        input_ = {input_staged ? staging_->bytes.get() : from.address(), length};
        output_ = {output_staged_ ? staging_->bytes.get() + output_offset : to_.address(), room};
        return input_staged ? read_bytes(from, staging_->bytes.get(), length) : DOCA_SUCCESS;
    }
    std::span<const uint8_t> input() const { return input_; }
    std::span<uint8_t> output() const { return output_; }
    /// Copies the first `length` bytes of `output` to the destination, if they were staged.
    Status commit(size_t length) const {
        return output_staged_ ? write_bytes(to_, output_.data(), length) : DOCA_SUCCESS;
    }

    /// For streaming work: calls `visit`, which returns a Status, on each contiguous run of the source's data.
    template <class Visit>
    Status each_run(const Buf& source, Visit&& visit) {
        for (BufReader from(source); from.contiguous() > 0;) {
            std::span<const uint8_t> run(from.address(), from.contiguous());
            if (from.mmap().imported() != nullptr) {
                const size_t size = std::min(run.size(), kImportedRunBytes);
                SOFTDPU_TRY(reserve(size));
                SOFTDPU_TRY(read_bytes(from, staging_->bytes.get(), size));
                run = {staging_->bytes.get(), size};
            }
            SOFTDPU_TRY(visit(run));
            from.advance(run.size());
        }
        return DOCA_SUCCESS;
    }

private:
    static constexpr size_t kImportedRunBytes = 1 << 20;
    /// A larger staging buffer is freed after its task.
    static constexpr size_t kMaxKeptBytes = 8 << 20;

    static bool is_contiguous_local(const auto& cursor, size_t length) {
        return cursor.mmap().imported() == nullptr && cursor.contiguous() >= length;
    }
    static bool overlap(const uint8_t* a, size_t a_length, const uint8_t* b, size_t b_length) {
        return std::less()(a, b + b_length) && std::less()(b, a + a_length);
    }

    Status reserve(size_t size) {
        release();
        staging_ = pool_.acquire();
        if (staging_ != nullptr && (staging_->bytes == nullptr || staging_->size < size)) {
            staging_->bytes.reset(new (std::nothrow) uint8_t[size]);
            staging_->size = size;
        }
        if (staging_ == nullptr || staging_->bytes == nullptr) {
            staging_.reset();
            return fail(DOCA_ERROR_NO_MEMORY, "there is no memory to stage {} bytes of the task's buffers", size);
        }
        used_ = size;
        return DOCA_SUCCESS;
    }
    void release() {
        if (staging_ == nullptr) return;
        if (content_ == Content::kSecret) ::explicit_bzero(staging_->bytes.get(), used_);
        if (staging_->size > kMaxKeptBytes) staging_->bytes.reset();
        staging_.reset();
    }

    StagingPool& pool_;
    Content content_;
    StagingPool::Ptr staging_{nullptr, {}};
    size_t used_ = 0;
    std::span<const uint8_t> input_;
    std::span<uint8_t> output_;
    BufWriter to_;
    bool output_staged_ = false;
};

}  // namespace softdpu
