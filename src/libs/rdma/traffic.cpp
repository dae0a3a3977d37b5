// SPDX-License-Identifier: Apache-2.0
// What a connection sends and takes once it has a channel.
#include <cstring>

#include "libs/rdma/adapter.hpp"

namespace softdpu::rdma {
namespace {

/// What each retry for a missing receive is worth. A count of 7 has no end.
constexpr std::chrono::milliseconds kRetryTime{20};
constexpr uint8_t kEndlessRetries = 7;
constexpr int kMessagesPerTurn = 16;

}  // namespace

bool Connection::advance() {
    if (!wire_.channel) return false;
    link::Channel& channel = *wire_.channel;
    int taken = 0;
    for (; taken < kMessagesPerTurn; ++taken, channel.pop()) {
        const std::optional<link::Bytes> message = channel.peek();
        if (!message) break;
        if (take(*message) == DOCA_SUCCESS) continue;
        break_off(DOCA_ERROR_IO_FAILED);
        return true;
    }
    acknowledge(false);
    const bool sent = send_work();
    if (!wire_.channel) return true;
    channel.flush();
    if (!channel.has_ended()) return taken > 0 || sent;
    lose_peer();
    return true;
}

Status Connection::fail_out_of_turn(const Frame& frame) const {
    return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent an RDMA frame of kind {} that is malformed or out of turn",
                wire_.channel->peer_name(), frame.kind);
}

Status Connection::take(link::Bytes message) {
    Frame frame;
    if (message.size() < sizeof(frame)) return fail_out_of_turn(frame);
    std::memcpy(&frame, message.data(), sizeof(frame));
    if (frame.kind == Frame::kWelcome && state() == State::kJoining &&
        message.size() == sizeof(frame) + sizeof(Greeting)) {
        std::ranges::copy(message.last(sizeof(link::Token)), wire_.peer_process.begin());
        wire_.peer_permissions = frame.value;
        become_open();
        return DOCA_SUCCESS;
    }
    if (state() != State::kOpen || frame.kind < Frame::kData || frame.kind > Frame::kClaimed)
        return fail_out_of_turn(frame);
    const bool takes_receive = frame.kind == Frame::kData || frame.kind == Frame::kClaim;
    return takes_receive ? take_data(frame, message.subspan(sizeof(frame))) : take_report(frame);
}

Status Connection::take_data(const Frame& frame, link::Bytes bytes) {
    const bool has_bytes = frame.opcode != DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM;
    if (wire_.filling == nullptr) {
        if (frame.sequence != wire_.received || frame.offset != 0)
            return DOCA_SUCCESS;  // Behind one that was discarded.
        if (frame.opcode > DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM) return fail_out_of_turn(frame);
        wire_.filling = adapter_.take_receive();
        if (wire_.filling == nullptr) {
            wire_.starved = true;
            report(Frame::kNotReady);
            adapter_.note_starved();
            return DOCA_SUCCESS;
        }
        Work& receive = *wire_.filling;
        receive.connection = this;
        if (has_bytes && frame.length > receive.length) {
            report(Frame::kTooLong, receive.length);
            return fail(DOCA_ERROR_IO_FAILED, "a message of {} bytes came for a receive task with room for {}",
                        frame.length, receive.length);
        }
        receive.length = frame.length;
        receive.opcode = static_cast<doca_rdma_opcode>(frame.opcode);
        receive.immediate = frame.value;
    }
    if (frame.kind == Frame::kClaim) return report(Frame::kClaimed), DOCA_SUCCESS;
    Work& receive = *wire_.filling;
    const size_t due = receive.opcode != DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM ? receive.length : 0;
    if (frame.offset != receive.moved || bytes.size() > due - receive.moved) return fail_out_of_turn(frame);
    SOFTDPU_TRY(receive.take_bytes(bytes));
    if (receive.moved < due) return DOCA_SUCCESS;
    ++wire_.received;
    adapter_.finish(*std::exchange(wire_.filling, nullptr), DOCA_SUCCESS);
    return DOCA_SUCCESS;
}

Status Connection::take_report(const Frame& frame) {
    if (frame.sequence - wire_.acknowledged > wire_.sent - wire_.acknowledged) return fail_out_of_turn(frame);
    for (; wire_.acknowledged != frame.sequence; ++wire_.acknowledged) {
        adapter_.finish(wire_.outbox.pop(), DOCA_SUCCESS);
        wire_.deadline = kNever;
    }
    if (frame.kind == Frame::kAck) return DOCA_SUCCESS;
    if (wire_.outbox.empty()) return fail_out_of_turn(frame);
    if (frame.kind == Frame::kTooLong) {
        return fail(DOCA_ERROR_IO_FAILED, "the message has {} bytes, and the peer's receive task has room for {}",
                    wire_.outbox.front()->length, frame.length);
    }
    wire_.claim = frame.kind == Frame::kClaimed ? Wire::Claim::kGranted : Wire::Claim::kNone;
    wire_.paused = frame.kind == Frame::kNotReady;
    if (!wire_.paused) return DOCA_SUCCESS;
    for (Work* work = wire_.outbox.front(); work != nullptr; work = IntrusiveQueue<Work>::after(*work)) {
        work->rewind();
        if (work == wire_.unsent) break;
    }
    wire_.unsent = wire_.outbox.front();
    wire_.sent = wire_.acknowledged;
    const uint8_t retries = adapter_.properties().rnr_retry_count;
    if (retries == 0) return fail(DOCA_ERROR_IO_FAILED, "the peer had no receive task, and rnr_retry_count is 0");
    if (retries != kEndlessRetries) set_deadline(retries * kRetryTime);
    return DOCA_SUCCESS;
}

void Connection::offer_receive() {
    if (state() != State::kOpen || !std::exchange(wire_.starved, false)) return;
    report(Frame::kReady);
}

bool Connection::send(const Frame& frame, link::Bytes body) const {
    return wire_.channel->send(link::bytes_of(frame), body) == DOCA_SUCCESS;
}

void Connection::greet(Frame::Kind kind) {
    const Greeting greeting{wire_.peer, wire_.own, link::process_token()};
    wire_.channel->post(link::bytes_of(Frame{.kind = kind, .value = adapter_.properties().permissions}),
                        link::bytes_of(greeting));
}

void Connection::report(Frame::Kind kind, uint64_t length) {
    wire_.channel->post(link::bytes_of(Frame{.kind = kind, .sequence = wire_.received, .length = length}));
    wire_.reported = wire_.received;
}

void Connection::acknowledge(bool last) {
    if (state() != State::kOpen || wire_.reported == wire_.received) return;
    if (last) return report(Frame::kAck);
    if (send({.kind = Frame::kAck, .sequence = wire_.received})) wire_.reported = wire_.received;
}

/// A write whose retries may run out must change nothing if they do. Others need not pay for the round trip.
bool Connection::has_claimed_receive(const Work& work) {
    if (work.op != Op::kWriteImm || adapter_.properties().rnr_retry_count == kEndlessRetries) return true;
    if (wire_.claim == Wire::Claim::kNone &&
        send({Frame::kClaim, wire_.sent, work.immediate, static_cast<uint32_t>(work.op), work.length, 0})) {
        wire_.claim = Wire::Claim::kSent;
    }
    if (wire_.claim != Wire::Claim::kGranted) return false;
    wire_.claim = Wire::Claim::kNone;
    return true;
}

bool Connection::send_work() {
    bool worked = false;
    for (; state() == State::kOpen && wire_.unsent != nullptr && !wire_.paused; worked = true) {
        Work& work = *wire_.unsent;
        if (!work.accessed) {
            // It must not overtake a message, nor happen at all if that fails.
            if (&work != wire_.outbox.front() || wire_.channel->peer_gone() || !has_claimed_receive(work)) break;
            if (const Status status = work.access(wire_.peer_permissions, wire_.peer_process); status != DOCA_SUCCESS) {
                break_off(status == DOCA_ERROR_TIME_OUT ? DOCA_ERROR_IO_FAILED : status);
                return true;
            }
        }
        if (work.is_message()) {
            if (!send_piece(work)) break;
        } else {
            wire_.unsent = IntrusiveQueue<Work>::after(work);
            adapter_.finish(wire_.outbox.pop(), DOCA_SUCCESS);
        }
    }
    return worked;
}

bool Connection::send_piece(Work& work) {
    const SubjectScope access(work.kind());
    link::Bytes bytes;
    if (work.peek_bytes(adapter_.stage(), bytes) != DOCA_SUCCESS) {
        break_off(DOCA_ERROR_IO_FAILED);
        return false;
    }
    static_assert(static_cast<int>(Op::kSendImm) == DOCA_RDMA_OPCODE_RECV_SEND_WITH_IMM &&
                  static_cast<int>(Op::kWriteImm) == DOCA_RDMA_OPCODE_RECV_WRITE_WITH_IMM);
    if (!send({Frame::kData, wire_.sent, work.immediate, static_cast<uint32_t>(work.op), work.length, work.moved},
              bytes))
        return false;
    work.pass_bytes(bytes.size());
    if (work.op != Op::kWriteImm && work.moved < work.length) return true;
    ++wire_.sent;
    wire_.unsent = IntrusiveQueue<Work>::after(work);
    return true;
}

}  // namespace softdpu::rdma
