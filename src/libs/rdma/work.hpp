// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_rdma.h>

#include "runtime/core/memory/buf_cursor.hpp"
#include "runtime/core/task/task.hpp"

namespace softdpu::rdma {

class Connection;
class Rdma;

/// Those up to kWriteImm take a receive at the peer.
enum class Op : uint8_t {
    kSend,
    kSendImm,
    kWriteImm,
    kWrite,
    kRead,
    kCompareSwap,
    kFetchAdd,
    kEventGet,
    kEventSet,
    kEventAdd,
    kReceive
};

/// Any RDMA task. For an atomic one, `source` is the remote word and `destination` takes its old value.
/// In flight it belongs to the adapter, whose lock guards it.
class Work : public Task, public QueueLinks<Work> {
public:
    explicit Work(Op operation) : op(operation) {}

    bool is_message() const { return op <= Op::kWriteImm; }
    bool reaches_memory() const { return op >= Op::kWriteImm; }
    void set_event(const doca_sync_event_remote_net* handle);
    doca_sync_event_remote_net* event() const { return event_; }

    /// Does the one-sided part, if the peer's context, with these `permissions`, and its memory allow it.
    Status access(uint32_t permissions, const link::Token& peer_process);
    /// Of a message: gives the next bytes, at most `stage`'s size. They lie there unless they can be sent in place.
    Status peek_bytes(std::span<uint8_t> stage, link::Bytes& bytes) const;
    void pass_bytes(size_t count);
    /// Starts a message again.
    void rewind();
    /// Hands it back to the engine, with its outcome.
    void complete();
    /// Of a receive.
    Status take_bytes(link::Bytes bytes);

    const Op op;
    /// For a receive, where its message came from.
    Connection* connection = nullptr;
    doca_be32_t immediate = 0;
    uint64_t operand = 0;
    uint64_t expected = 0;

    /// The bytes to move; for a receive, its room until a message has come.
    size_t length = 0;
    size_t moved = 0;
    bool accessed = false;
    doca_rdma_opcode opcode = DOCA_RDMA_OPCODE_RECV_SEND;
    Status outcome = DOCA_SUCCESS;

private:
    Status validate() override;
    Status depart() override;
    void arrive() override;
    Status execute(uint32_t part, uint32_t parts) override;
    void abandon() override;

    Rdma& rdma() const;
    Status check_local(bool written, size_t& bytes) const;
    Status check_remote(const Buf* buf, const char* role) const;
    Status check_word(const Buf* buf, const char* role) const;
    Status validate_write();
    Status validate_read();
    Status validate_atomic();
    Status validate_event();
    Status access_word(link::Import& import, size_t offset);

    doca_sync_event_remote_net* event_ = nullptr;
    std::weak_ptr<link::Import> event_word_;
    std::shared_ptr<link::Import> held_word_;
    // As on a card, the addresses are those at submission.
    Reader start_{};
    Reader from_{};
    Writer to_{};
    size_t room_at_submit_ = 0;
    /// Of an atomic task: the data of its two first buffers.
    struct Place {
        const Mmap* mmap = nullptr;
        uint8_t* address = nullptr;

        size_t offset() const { return address - mmap->address(); }
    } word_, result_;
};

template <Op kOp, class CHandle>
class Typed;

}  // namespace softdpu::rdma

#define SOFTDPU_RDMA_TASKS(X)                      \
    X(receive, kReceive)                           \
    X(send, kSend)                                 \
    X(send_imm, kSendImm)                          \
    X(write, kWrite)                               \
    X(write_imm, kWriteImm)                        \
    X(read, kRead)                                 \
    X(atomic_cmp_swp, kCompareSwap)                \
    X(atomic_fetch_add, kFetchAdd)                 \
    X(remote_net_sync_event_get, kEventGet)        \
    X(remote_net_sync_event_notify_set, kEventSet) \
    X(remote_net_sync_event_notify_add, kEventAdd)

#define SOFTDPU_RDMA_HANDLE(type, op)                                                                                  \
    struct doca_rdma_task_##type                                                                                       \
        : softdpu::Handle<doca_rdma_task_##type, softdpu::rdma::Typed<softdpu::rdma::Op::op, doca_rdma_task_##type>> { \
        static constexpr const char* kName = "rdma." #type;                                                            \
    };
SOFTDPU_RDMA_TASKS(SOFTDPU_RDMA_HANDLE)
#undef SOFTDPU_RDMA_HANDLE

namespace softdpu::rdma {

template <Op kOp, class CHandle>
class Typed final : public Work, public CHandle {
public:
    static constexpr TaskKind kKind{.name = CHandle::kName,
                                    .supported = Cap::kRdma,
                                    .max_list_length = Cap::kRdmaMaxListLen,
                                    .waits = true,
                                    .takes_imports = true};
    Typed() : Work(kOp) {}
};

}  // namespace softdpu::rdma
