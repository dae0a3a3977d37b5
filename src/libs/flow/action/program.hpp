// SPDX-License-Identifier: Apache-2.0
// Actions are compiled once for each pipe, into steps that work on single words. An entry holds only its own values.
#pragma once

#include <span>
#include <string>

#include "libs/flow/action/resource.hpp"
#include "libs/flow/action/spec.hpp"

namespace softdpu::flow {

class ActionProgram;

const char* name_of(ActionSpec::Kind kind);
/// Explains EditResult::kMissingHeader.
const char* need_of(ActionSpec::Kind kind);

/// An entry's values for a program, and its forward. The words follow in memory. It holds references to the resources
/// among them, until `release`. Immutable once packets can reach it, and may be copied as bytes.
struct ActionData {
    uint32_t* words() const { return reinterpret_cast<uint32_t*>(const_cast<ActionData*>(this) + 1); }
    template <class T>
    T load(size_t word) const {
        T value;
        std::memcpy(static_cast<void*>(&value), words() + word, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
        return value;
    }
    template <class T>
    void store(size_t word, const T& value) {
        std::memcpy(words() + word, static_cast<const void*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
    }
    void release() const;
    void prefetch_resources() const;

    const ActionProgram* program;
    Forward forward;
};

/// What a packet is on a wire, where each of its segments repeats the headers.
inline Count count_of(const Packet& packet) {
    if (packet.offload == nullptr) [[likely]]
        return {1, packet.length};
    const uint64_t segments = netdev::Frame{.length = packet.length, .offload = packet.offload}.segments();
    return {segments, packet.length + (segments - 1) * packet.offload->header_length};
}

/// What the actions of one batch of packets share.
struct ActionBatch {
    CounterBatch counters;
    /// 0 until a meter reads the clock.
    int64_t now = 0;
    /// Whether a packet that gets a syndrome skips the rest of its actions, with the result kSyndrome.
    bool stops_at_syndrome = false;
    /// The action that last gave a result other than kDone.
    ActionSpec::Kind stopped_at{};
};

class ActionProgram {
public:
    static constexpr size_t kMaxWords = 1024;

    /// Where an entry's value for an action goes in its words.
    struct Parameter {
        /// For kSet.
        std::vector<Piece> pieces;
        /// For all else, and for the path selector.
        uint16_t word = 0;
    };

    /// With `has_selector`, the only field that entries set becomes a path selector, if it has at most 32 bits. A
    /// program that `is_entrys_own` is freed when its data is released.
    ActionProgram(ActionSetSpec described, bool has_selector, bool is_entrys_own);
    /// TOO_BIG if entries give more than kMaxWords.
    Status check_size() const;

    /// Null unless all entries can use the same.
    const ActionData* common_data() const { return is_common_ ? &common_ : nullptr; }
    /// The words that every entry has, and with those of its own headers, the bytes that it is expected to need.
    size_t words() const { return words_; }
    size_t expected_size() const { return sizeof(ActionData) + words_ * sizeof(uint32_t) + header_bytes_; }
    const Parameter& parameter(size_t action) const { return parameters_[action]; }
    /// The width of the path selector, or 0.
    uint32_t selector_bits() const { return selector_ ? spec.actions[*selector_].to.width : 0; }
    /// Makes the data read its path selector from `cell`.
    void bind_selector(ActionData& data, uint64_t* cell) const;
    /// Copies the data's own value of the path selector to its cell.
    void publish_selector(const ActionData& data) const;
    /// The shared counter that an entry counts in, or null.
    const Counter* shared_counter(const ActionData& data) const;

    bool has_own_resources() const { return !resource_words_.empty(); }
    bool is_empty() const { return steps_.empty(); }
    /// Whether a frame must be cut into segments, and have its checksums, before these actions.
    bool needs_wire_frames() const;
    /// Whether a card would keep each entry's values in its memory for actions.
    bool takes_action_memory() const { return takes_action_memory_; }
    /// `hits` is the entry's counter, which has counted the packet already.
    EditResult run(Packet& packet, const ActionData& data, Counter& hits, ActionBatch& batch) const;
    std::string describe(const ActionData& data) const;

    const ActionSetSpec spec;

private:
    friend ActionData;
    friend class ActionDraft;

    static constexpr uint16_t kNoWord = UINT16_MAX;

    struct Step {
        enum class Op : uint8_t { kSetWord, kSetSelector, kAddWord, kOther };

        Op op;
        HeaderId header;
        uint8_t offset;
        uint8_t shift;
        /// Of the entry's words, or kNoWord.
        uint16_t word;
        uint16_t action;
        /// For kSetWord, in the wire's order.
        uint32_t mask;
        uint32_t value;
    };

    void compile_set(size_t action, size_t first_step);
    uint16_t take_words(size_t count) { return static_cast<uint16_t>(std::exchange(words_, words_ + count)); }
    Bits value_of(size_t action, const ActionData& data) const;
    RefCounted& resource_of(size_t action, const ActionData& data) const;
    const EncapHeader& header_of(size_t action, const ActionData& data) const;
    EditResult run_other(size_t action, Packet& packet, const ActionData& data, ActionBatch& batch) const;

    std::vector<Step> steps_;
    std::vector<Parameter> parameters_;
    std::vector<uint16_t> resource_words_;
    size_t words_ = 0;
    size_t header_bytes_ = 0;
    std::optional<size_t> selector_;
    bool takes_action_memory_ = false;
    bool is_entrys_own_;
    bool is_common_;
    ActionData common_;
};

/// Collects an entry's values. Until it is stored, it holds their references.
class ActionDraft {
public:
    explicit ActionDraft(const ActionProgram& program);
    ActionDraft(const ActionDraft&) = delete;
    ActionDraft& operator=(const ActionDraft&) = delete;
    ~ActionDraft() {
        if (!is_stored_ && !program().is_common_) data_.release();
    }

    const ActionProgram& program() const { return *data_.program; }
    ActionData& data() { return data_; }
    size_t size() const { return sizeof(ActionData) + used_ * sizeof(uint32_t); }

    /// Each of these may be called once for an action that is `by_entry`.
    void set_value(size_t action, Bits value);
    void set_resource(size_t action, RefCounted& resource);
    void set_header(size_t action, const EncapHeader& header);
    /// Takes the resource from the data of a program that has the same actions up to this one.
    void keep_resource(size_t action, const ActionData& before) {
        set_resource(action, before.program->resource_of(action, before));
    }
    void set_forward(const Forward& forward);

    /// Moves the data to `size()` bytes of memory.
    const ActionData* store(void* memory);

    /// The entry's timeout, or 0.
    uint32_t aging_seconds = 0;

private:
    size_t used_;
    bool is_stored_ = false;
    alignas(ActionData) std::byte storage_[sizeof(ActionData) + ActionProgram::kMaxWords * sizeof(uint32_t)];
    ActionData& data_;
    uint32_t* words_ = data_.words();
};

}  // namespace softdpu::flow
