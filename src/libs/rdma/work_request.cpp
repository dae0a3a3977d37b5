// SPDX-License-Identifier: Apache-2.0
#include "libs/rdma/work_request.hpp"

#include <cstring>

#include "libs/rdma/rdma.hpp"
#include "runtime/core/memory/copy.hpp"
#include "runtime/core/sync_event/remote_net.hpp"

namespace softdpu::rdma {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

struct AccessFlag {
    uint32_t flag;
    const char* name;
};

AccessFlag access_flag_for(WrOpcode op) {
    if (op == WrOpcode::kRead || op == WrOpcode::kEventGet) return {DOCA_ACCESS_FLAG_RDMA_READ, "READ"};
    if (op == WrOpcode::kWrite || op == WrOpcode::kWriteImm || op == WrOpcode::kEventSet)
        return {DOCA_ACCESS_FLAG_RDMA_WRITE, "WRITE"};
    return {DOCA_ACCESS_FLAG_RDMA_ATOMIC, "ATOMIC"};
}

/// On a card, a remote key is valid only over a connection to the process that registered the memory.
Status check_exported_by(const link::Token& process, const link::Import& import) {
    if (import.exporter_token() == process) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED,
                "the remote memory was exported by another process than this connection's peer");
}

size_t room_of(const Buf* buf) {
    size_t room = 0;
    for (; buf != nullptr && buf->live(); buf = buf->next()) room += buf->room();
    return room;
}

}  // namespace

Rdma& RdmaWorkRequest::rdma() const { return static_cast<Rdma&>(context()); }

void RdmaWorkRequest::set_event(const doca_sync_event_remote_net* handle) {
    event_ = const_cast<doca_sync_event_remote_net*>(handle);
    event_word_ = handle != nullptr ? self(handle).word : nullptr;
}

Status RdmaWorkRequest::check_local(bool written, size_t& bytes) const {
    const Buf* first = written ? destination : source;
    bytes = 0;
    if (first == nullptr) return DOCA_SUCCESS;
    SOFTDPU_TRY(written ? check_destination(bytes) : check_source(bytes));
    const bool receives = op == WrOpcode::kReceive;
    const uint32_t max = receives ? rdma().properties.receive_list_length : rdma().properties.send_list_length;
    if (first->next() == nullptr || first->list_length() <= max) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the list has {} buffers, and the context takes {}; see doca_rdma_{}",
                first->list_length(), max,
                receives ? "task_receive_set_dst_buf_list_len" : "set_max_send_buf_list_len");
}

Status RdmaWorkRequest::check_remote(const Buf* buf, const char* role) const {
    if (buf == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the {} buffer is null", role);
    SOFTDPU_TRY(buf->check_live());
    if (buf->mmap().remote()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the {} must be in an mmap made from the peer's doca_mmap_export_rdma", role);
}

Status RdmaWorkRequest::check_word(const Buf* buf, const char* role) const {
    if (const size_t bytes = buf->data_length() + buf->room(); bytes < kWord)
        return fail(DOCA_ERROR_INVALID_VALUE, "the {} has {} bytes from its data on; it needs 8", role, bytes);
    return DOCA_SUCCESS;
}

Status RdmaWorkRequest::validate_write() {
    SOFTDPU_TRY(check_local(false, length));
    if (length == 0 && destination == nullptr) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_remote(destination, "destination"));
    if (destination->room() < length) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "the destination has room for {} bytes after its data; the source has {} bytes",
                    destination->room(), length);
    }
    output_length_ = length;
    return DOCA_SUCCESS;
}

Status RdmaWorkRequest::validate_read() {
    SOFTDPU_TRY(check_local(true, length));
    if (source != nullptr) SOFTDPU_TRY(check_remote(source, "source"));
    output_length_ = length = std::min(length, source != nullptr ? source->data_length() : 0);
    return DOCA_SUCCESS;
}

Status RdmaWorkRequest::validate_atomic() {
    if (op != WrOpcode::kEventAdd) {
        SOFTDPU_TRY(check_remote(source, "destination"));
        SOFTDPU_TRY(check_word(source, "destination"));
        if (reinterpret_cast<uintptr_t>(source->data()) % kWord != 0) {
            return fail(DOCA_ERROR_INVALID_VALUE, "the destination's data is at {}; it must be a multiple of 8",
                        static_cast<void*>(source->data()));
        }
    }
    if (destination == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "the result buffer is null");
    SOFTDPU_TRY(check_destination(length));
    SOFTDPU_TRY(check_word(destination, "result buffer"));
    output_length_ = kWord - std::min(kWord, destination->data_length());
    length = kWord;
    return DOCA_SUCCESS;
}

Status RdmaWorkRequest::validate_event() {
    if (event_word_.expired()) return fail(DOCA_ERROR_INVALID_VALUE, "the sync event is null, or was destroyed");
    if (op == WrOpcode::kEventAdd) return validate_atomic();
    SOFTDPU_TRY(op == WrOpcode::kEventGet ? check_destination(length) : check_source(length));
    if (length < kWord) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the {} has {} bytes; it needs 8",
                    op == WrOpcode::kEventGet ? "destination's room" : "source's data", length);
    }
    length = kWord;
    output_length_ = op == WrOpcode::kEventGet ? kWord : 0;
    return DOCA_SUCCESS;
}

Status RdmaWorkRequest::validate() {
    if (op == WrOpcode::kReceive) return check_local(true, length);
    if (connection == nullptr || &connection->hca().context() != &context())
        return fail(DOCA_ERROR_INVALID_VALUE, "the connection is null, or belongs to another context");
    if (op == WrOpcode::kSend || op == WrOpcode::kSendImm) SOFTDPU_TRY(check_local(false, length));
    if (op == WrOpcode::kWrite || op == WrOpcode::kWriteImm) SOFTDPU_TRY(validate_write());
    if (op == WrOpcode::kRead) SOFTDPU_TRY(validate_read());
    if (op == WrOpcode::kCompareSwap || op == WrOpcode::kFetchAdd) SOFTDPU_TRY(validate_atomic());
    if (op >= WrOpcode::kEventGet) SOFTDPU_TRY(validate_event());
    return context().device().check_limit(Cap::kRdmaMaxMessageSize, "the length", length);
}

Status RdmaWorkRequest::on_submit() { return rdma().reserve_queue_slot(op == WrOpcode::kReceive); }

void RdmaWorkRequest::on_completion() {
    held_word_.reset();
    rdma().release_queue_slot(op == WrOpcode::kReceive);
}

Status RdmaWorkRequest::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    if (source != nullptr) {
        start_ = BufReader(*source);
        source_at_ = {&source->mmap(), source->data()};
    }
    if (destination != nullptr) {
        to_ = BufWriter(*destination);
        destination_at_ = {&destination->mmap(), destination->data()};
        room_at_submit_ = room_of(destination);
    }
    if (op >= WrOpcode::kEventGet && op != WrOpcode::kReceive) held_word_ = event_word_.lock();
    accessed = !reaches_memory();
    rewind();
    rdma().post(*this);
    return DOCA_ERROR_IN_PROGRESS;
}

void RdmaWorkRequest::complete() {
    // Another task in flight may have started at the same address, and have extended the data length already.
    if (const size_t room = room_of(destination); destination != nullptr && room < room_at_submit_)
        output_length_ -= std::min(output_length_, room_at_submit_ - room);
    context().tasks().complete(*this, outcome);
}

void RdmaWorkRequest::on_cancel() { rdma().shut_down(); }

void RdmaWorkRequest::rewind() {
    from_ = start_;
    moved = 0;
}

Status RdmaWorkRequest::access_word(link::Import& import, size_t offset) {
    uint64_t value = operand;
    uint64_t old = 0;
    link::Atomic operation = op == WrOpcode::kCompareSwap ? link::Atomic::kCompareSwap : link::Atomic::kAdd;
    if (op == WrOpcode::kEventGet) operation = link::Atomic::kLoad;
    if (op == WrOpcode::kEventSet) {
        operation = link::Atomic::kSwap;
        SOFTDPU_TRY(read_bytes(start_, &value, kWord));
    }
    SOFTDPU_TRY(import.atomic(operation, offset, kWord, value, expected, old));
    if (op == WrOpcode::kEventSet) return DOCA_SUCCESS;
    if (op == WrOpcode::kEventGet) return write_bytes(to_, &old, kWord);
    if (link::Import* holder = destination_at_.mmap->imported())
        return holder->write(destination_at_.offset(), &old, kWord);
    std::memcpy(destination_at_.address, &old, kWord);
    return DOCA_SUCCESS;
}

const Mmap& RdmaWorkRequest::remote_map() const {
    return op == WrOpcode::kWrite || op == WrOpcode::kWriteImm ? *destination_at_.mmap : *source_at_.mmap;
}

Status RdmaWorkRequest::copy_with_followers() {
    using SendQueue = IntrusiveQueue<RdmaWorkRequest>;
    CopyBatch batch;
    if (op == WrOpcode::kWriteImm || !batch.add(start_, to_, length)) return copy_bytes(start_, to_, length);
    // The same opcode and remote map need the same permissions, which this request has.
    RdmaWorkRequest* next = SendQueue::after(*this);
    while (next != nullptr && next->op == op && next->length > 0 && next->operands_kept() &&
           &next->remote_map() == &remote_map() && batch.add(next->start_, next->to_, next->length))
        next = SendQueue::after(*next);
    size_t done = 0;
    SOFTDPU_TRY(batch.run(done));
    for (next = this; done > 0; --done, next = SendQueue::after(*next)) next->accessed = true;
    return DOCA_SUCCESS;
}

Status RdmaWorkRequest::access(uint32_t permissions, const link::Token& peer_process) {
    const SubjectScope subject(kind());
    accessed = true;
    if (length == 0) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_operands_kept());
    const AccessFlag needed = access_flag_for(op);
    if ((permissions & needed.flag) == 0) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the peer's context lacks DOCA_ACCESS_FLAG_RDMA_{}; see doca_rdma_set_permissions", needed.name);
    }
    if (op >= WrOpcode::kEventGet) {
        SOFTDPU_TRY(check_exported_by(peer_process, *held_word_));
        return access_word(*held_word_, 0);
    }
    const Mmap& remote = remote_map();
    SOFTDPU_TRY(check_exported_by(peer_process, *remote.imported()));
    if (!remote.permits(needed.flag))
        return fail(DOCA_ERROR_NOT_PERMITTED, "the peer's mmap was exported without DOCA_ACCESS_FLAG_RDMA_{}",
                    needed.name);
    if (op < WrOpcode::kCompareSwap) return copy_with_followers();
    return access_word(*remote.imported(), source_at_.offset());
}

Status RdmaWorkRequest::peek_bytes(std::span<uint8_t> bounce_buffer, link::Bytes& bytes) const {
    const size_t size = op == WrOpcode::kWriteImm ? 0 : std::min(length - moved, bounce_buffer.size());
    bytes = bounce_buffer.first(size);
    if (size == 0) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_operands_kept());
    if (from_.mmap().imported() != nullptr || from_.contiguous() < size)
        return read_bytes(from_, bounce_buffer.data(), size);
    bytes = {from_.address(), size};
    return DOCA_SUCCESS;
}

std::optional<link::Bytes> RdmaWorkRequest::plain_message() const {
    if (reaches_memory() || moved > 0) return std::nullopt;
    if (length == 0) return link::Bytes();
    if (!operands_kept() || from_.mmap().imported() != nullptr || from_.contiguous() < length) return std::nullopt;
    return link::Bytes(from_.address(), length);
}

void RdmaWorkRequest::consume_bytes(size_t count) {
    if (count > 0) from_.advance(count);
    moved += count;
}

Status RdmaWorkRequest::receive_bytes(link::Bytes bytes) {
    if (bytes.empty()) return DOCA_SUCCESS;
    SOFTDPU_TRY(check_operands_kept());
    SOFTDPU_TRY(write_bytes(to_, bytes.data(), bytes.size()));
    to_.advance(bytes.size());
    output_length_ = moved += bytes.size();
    return DOCA_SUCCESS;
}

}  // namespace softdpu::rdma
