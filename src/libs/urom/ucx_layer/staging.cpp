// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/staging.hpp"

#include "libs/urom/ucx_layer/boundary.hpp"

namespace softdpu::ucx_layer {
namespace {

/// Wraps UCX's request, so that a failure to access the imported memory fails the operation.
class StagedRequest final : public LayerRequest {
public:
    StagedRequest(std::shared_ptr<WorkerState> worker, std::shared_ptr<ImportedMemory> memory,
                  const LocalBuffer& buffer, size_t size, const ucp_request_param_t& param)
        : LayerRequest(std::move(worker), buffer.use, param),
          memory_(std::move(memory)),
          address_(reinterpret_cast<uintptr_t>(buffer.address)),
          size_(size),
          copy_(std::make_unique_for_overwrite<std::byte[]>(size)) {}
    ~StagedRequest() override { free_inner(); }

    ucs_status_ptr_t begin(const ucp_request_param_t& param, const StartFunction& start) {
        if (use() == LocalBuffer::kSend) {
            const ucs_status_t status = memory_->region.read(address_, copy_.get(), size_);
            if (status != UCS_OK) return as_pointer(status);
        }
        const bool immediate = (param.op_attr_mask & UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL) != 0;
        if (immediate && is_receive()) return as_pointer(UCS_ERR_NO_RESOURCE);

        const ucp_request_param_t inner_param = for_inner(param);
        void* handle = publish();
        void* inner = start(copy_.get(), &inner_param);
        if (UCS_PTR_IS_PTR(inner)) {
            inner_ = inner;
        } else if (inner == nullptr && !immediate) {
            finish(write_back(UCS_OK));
        } else {
            HandleMap<LayerRequest>::take(handle);
            return as_pointer(write_back(UCS_PTR_RAW_STATUS(inner)));
        }
        return handle;
    }

    void cancel(ucp_worker_h worker) override {
        if (void* inner = inner_) REAL(ucp_request_cancel)(worker, inner);
    }
    void abandon(ucp_worker_h worker) override {
        cancel(worker);
        free_inner();
    }

private:
    bool is_receive() const { return use() != LocalBuffer::kSend && use() != LocalBuffer::kGet; }

    /// Copies field by field, because the size of the program's structure depends on its UCX version.
    ucp_request_param_t for_inner(const ucp_request_param_t& param) {
        ucp_request_param_t inner{};
        inner.op_attr_mask = param.op_attr_mask & (UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_FLAGS |
                                                   UCP_OP_ATTR_FLAG_FAST_CMPL | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL);
        if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) != 0) inner.datatype = param.datatype;
        if ((param.op_attr_mask & UCP_OP_ATTR_FIELD_FLAGS) != 0) inner.flags = param.flags;
        inner.op_attr_mask |= UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
        inner.user_data = this;
        if (!is_receive()) {
            inner.cb.send = on_end;
            return inner;
        }
        // The callback is the dependable way to learn the length, but UCX 1.13's streams complete at once regardless.
        inner.op_attr_mask |= UCP_OP_ATTR_FLAG_NO_IMM_CMPL | UCP_OP_ATTR_FIELD_RECV_INFO;
        inner.recv_info.length = &received.length;
        if (use() == LocalBuffer::kTagRecv) {
            inner.recv_info.tag_info = &received;
            inner.cb.recv = on_tagged;
        } else if (use() == LocalBuffer::kStreamRecv) {
            inner.cb.recv_stream = on_received;
        } else {
            inner.cb.recv_am = on_received;
        }
        return inner;
    }

    static void on_end(void* /*inner*/, ucs_status_t status, void* user_data) noexcept {
        auto& request = *static_cast<StagedRequest*>(user_data);
        const CallScope scope("ucp_worker_progress");
        request.finish(request.write_back(status));
    }
    static void on_received(void* inner, ucs_status_t status, size_t length, void* user_data) noexcept {
        static_cast<StagedRequest*>(user_data)->received.length = length;
        on_end(inner, status, user_data);
    }
    static void on_tagged(void* inner, ucs_status_t status, const ucp_tag_recv_info_t* info, void* user_data) noexcept {
        if (info != nullptr) static_cast<StagedRequest*>(user_data)->received = *info;
        on_end(inner, status, user_data);
    }

    ucs_status_t write_back(ucs_status_t status) {
        if (status == UCS_OK && use() != LocalBuffer::kSend) {
            const size_t size = use() == LocalBuffer::kGet ? size_ : std::min(size_, received.length);
            status = memory_->region.write(address_, copy_.get(), size);
        }
        copy_.reset();
        return status;
    }

    void free_inner() {
        if (void* inner = inner_.exchange(nullptr)) REAL(ucp_request_free)(inner);
    }

    const std::shared_ptr<ImportedMemory> memory_;
    const uint64_t address_;
    const size_t size_;
    std::unique_ptr<std::byte[]> copy_;
    std::atomic<void*> inner_{nullptr};
};

}  // namespace

ucs_status_t size_in_bytes(const ucp_request_param_t& param, size_t count, size_t& size) {
    const bool has_type = (param.op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) != 0;
    const ucp_datatype_t type = has_type ? param.datatype : ucp_dt_make_contig(1);
    if ((type & UCP_DATATYPE_CLASS_MASK) != UCP_DATATYPE_CONTIG) {
        return ucs_fail(UCS_ERR_UNSUPPORTED, "exported memory can be used with contiguous datatypes only");
    }
    if (!__builtin_mul_overflow(count, type >> UCP_DATATYPE_SHIFT, &size)) return UCS_OK;
    return ucs_fail(UCS_ERR_INVALID_PARAM, "{} items of {} bytes are too many", count, type >> UCP_DATATYPE_SHIFT);
}

ucs_status_ptr_t start_staged(const std::shared_ptr<WorkerState>& worker, const std::shared_ptr<ImportedMemory>& memory,
                              const LocalBuffer& buffer, const ucp_request_param_t& param, const StartFunction& start) {
    size_t size = 0;
    ucs_status_t status =
        worker != nullptr ? size_in_bytes(param, buffer.count, size) : WorkerState::fail_unknown_worker();
    if (status == UCS_OK) {
        status = memory->region.bounds().check(reinterpret_cast<uintptr_t>(buffer.address), size,
                                               buffer.use == LocalBuffer::kSend ? link::kRead : link::kWrite);
    }
    if (status != UCS_OK) return as_pointer(status);
    return std::make_shared<StagedRequest>(worker, memory, buffer, size, param)->begin(param, start);
}

}  // namespace softdpu::ucx_layer
