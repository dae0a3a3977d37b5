// SPDX-License-Identifier: Apache-2.0
// Compiles actions, and keeps the entries' values. execute.cpp runs them.
#include "libs/flow/action/program.hpp"

#include <fmt/format.h>

#include "libs/flow/table/path_selector.hpp"

namespace softdpu::flow {
namespace {

using Kind = ActionSpec::Kind;

constexpr size_t kPointerWords = sizeof(void*) / sizeof(uint32_t);

bool takes_resource(const ActionSpec& action) { return action.kind >= Kind::kDecap && !action.has_own_header; }

bool is_one_word(Slice slice) { return slice.first % 32 + slice.width <= 32; }

/// Whether two headers can be the same bytes of a packet.
bool may_coincide(HeaderId a, HeaderId b) {
    const auto has_ports = [](HeaderId header) { return header == kPorts || header == kTcp || header == kUdp; };
    return a == b || (has_ports(a) && has_ports(b) && (a == kPorts || b == kPorts));
}

}  // namespace

const char* name_of(ActionSpec::Kind kind) {
    return std::array{
        "set",          "copy",        "add",         "pop VLAN",    "push VLAN",  "decap",
        "encap",        "NAT64",       "count",       "count",       "meter",      "crypto encap",
        "crypto decap", "encrypt ESP", "decrypt ESP", "encrypt PSP", "decrypt PSP"}[static_cast<size_t>(kind)];
}

const char* need_of(ActionSpec::Kind kind) {
    using enum ActionSpec::Kind;
    switch (kind) {
        case kDecap:
            return "decap needs a tunnel, whose payload suits is_l2";
        case kNat64:
            return "NAT64 needs TCP or UDP that is no fragment, in the IP version that it translates from";
        case kWrap:
            return "crypto encap needs IP, and for transport mode no fragment";
        case kUnwrap:
            return "crypto decap needs ESP or PSP that has been decrypted, with a payload that suits its net_type";
        case kEncryptEsp:
        case kEncryptPsp:
            return "encryption needs the header and the trailer that crypto_encap adds, with has_crypto_encap";
        case kDecryptEsp:
        case kDecryptPsp:
            return "decryption needs ESP or PSP that is no fragment";
        default:
            return "it lacks the headers that an action needs";
    }
}

ActionProgram::ActionProgram(ActionSetSpec described, bool has_selector, bool is_entrys_own)
    : spec(std::move(described)), parameters_(spec.actions.size()), is_entrys_own_(is_entrys_own) {
    const auto is_entrys_set = [](const ActionSpec& action) { return action.kind == Kind::kSet && action.by_entry; };
    if (has_selector && std::ranges::count_if(spec.actions, is_entrys_set) == 1) {
        const auto only = std::ranges::find_if(spec.actions, is_entrys_set);
        if (only->to.width <= 32) selector_ = only - spec.actions.begin();
    }
    size_t first_set = 0;
    size_t entrys_words = 0;
    for (size_t i = 0; i < spec.actions.size(); ++i) {
        const ActionSpec& action = spec.actions[i];
        if (action.kind == Kind::kSet && i != selector_) {
            const size_t before = words_;
            compile_set(i, first_set);
            entrys_words += words_ - before;
            continue;
        }
        Step step{Step::Op::kOther,
                  action.to.header,
                  static_cast<uint8_t>(action.to.first / 32 * 4),
                  0,
                  kNoWord,
                  static_cast<uint16_t>(i),
                  0,
                  0};
        if (i == selector_) {
            step.op = Step::Op::kSetSelector;
            step.word = take_words(1 + kPointerWords);
        } else if (action.by_entry && takes_resource(action)) {
            step.word = resource_words_.emplace_back(take_words(kPointerWords));
        } else if (action.by_entry) {
            step.word = take_words(action.to.width > 32 ? 4 : 1);
        }
        if (action.has_own_header) header_bytes_ += (static_cast<size_t>(action.value) + 3) / 4 * 4;
        if (i == selector_ || (action.kind == Kind::kAdd && action.from.width == 0 && is_one_word(action.to))) {
            if (i != selector_) step.op = Step::Op::kAddWord;
            step.shift = static_cast<uint8_t>(32 - action.to.first % 32 - action.to.width);
            step.mask = static_cast<uint32_t>(i == selector_ ? action.mask : ones(action.to.width)) << step.shift;
            step.shift += action.shift;
            step.value = action.by_entry ? 0 : static_cast<uint32_t>(action.value);
        }
        parameters_[i].word = step.word;
        steps_.push_back(step);
        first_set = steps_.size();
    }
    // A card writes a single word from the entry itself. That is inferred from the mlx5 driver.
    takes_action_memory_ = header_bytes_ > 0 || entrys_words > 1;
    is_common_ = words_ == 0 && spec.forward && !is_entrys_own;
    common_ = {this, spec.forward.value_or(HeldForward())};
}

/// Fields that share a word share its step, unless another kind of step has come between them.
void ActionProgram::compile_set(size_t action, size_t first_step) {
    const ActionSpec& set = spec.actions[action];
    set.to.for_each_word([&](uint32_t offset, uint32_t own, uint32_t shift, uint32_t place) {
        const uint32_t mask = own & (static_cast<uint32_t>(set.mask >> place) << shift);
        if (mask == 0) return;
        const auto shares_word = [&](const Step& step) {
            return may_coincide(step.header, set.to.header) && step.offset == offset;
        };
        const auto before_run = steps_.rend() - static_cast<ptrdiff_t>(first_step);
        const auto last = std::find_if(steps_.rbegin(), before_run, shares_word);
        Step* step = last != before_run && last->header == set.to.header && (last->mask & htobe32(mask)) == 0
                         ? &*last
                         : &steps_.emplace_back(Step{Step::Op::kSetWord, set.to.header, static_cast<uint8_t>(offset), 0,
                                                     kNoWord, 0, 0, 0});
        step->mask |= htobe32(mask);
        Piece piece{0, static_cast<uint8_t>(shift), static_cast<uint8_t>(place), mask};
        if (!set.by_entry) return piece.put(&step->value, set.value);
        if (step->word == kNoWord) step->word = take_words(1);
        piece.word = step->word;
        parameters_[action].pieces.push_back(piece);
    });
}

Status ActionProgram::check_size() const {
    const size_t headers = std::ranges::count_if(spec.actions, &ActionSpec::has_own_header);
    const size_t words = words_ + headers * sizeof(EncapHeader) / sizeof(uint32_t);
    if (words <= kMaxWords) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_TOO_BIG, "its actions leave {} words of 32 bits to each entry; the limit is {}", words,
                kMaxWords);
}

void ActionProgram::bind_selector(ActionData& data, uint64_t* cell) const {
    if (selector_) data.store(parameters_[*selector_].word + 1, cell);
}

void ActionProgram::publish_selector(const ActionData& data) const {
    if (!selector_) return;
    const size_t word = parameters_[*selector_].word;
    if (auto* cell = data.load<uint64_t*>(word + 1)) store_release(*cell, data.words()[word]);
}

const Counter* ActionProgram::shared_counter(const ActionData& data) const {
    const auto found = std::ranges::find(spec.actions, Kind::kCount, &ActionSpec::kind);
    if (found == spec.actions.end()) return nullptr;
    return &static_cast<CounterResource&>(resource_of(found - spec.actions.begin(), data)).counter;
}

bool ActionProgram::needs_wire_frames() const {
    const auto is_steady = [](Slice slice) {
        bool steady = true;
        slice.for_each_word([&](uint32_t offset, uint32_t mask, uint32_t /*shift*/, uint32_t /*place*/) {
            steady &= !differs_by_segment(slice.header, offset, mask);
        });
        return steady;
    };
    // Segmentation must still find the headers afterwards.
    const auto keeps_layout = [](const ActionSpec& action) {
        const HeaderId header = action.to.header;
        return action.field->kind == Field::Kind::kAddress || action.field->kind == Field::Kind::kPort ||
               header == kMeta || header <= kVlan1 || action.to == Slice{kIp4, 8, 8} ||
               action.to == Slice{kIp4, 8, 64} || action.to == Slice{kIp6, 8, 4} || action.to == Slice{kIp6, 8, 56};
    };
    return !std::ranges::all_of(spec.actions, [&](const ActionSpec& action) {
        return action.kind == Kind::kCount ||
               (action.kind <= Kind::kAdd && keeps_layout(action) && is_steady(action.from));
    });
}

Bits ActionProgram::value_of(size_t action, const ActionData& data) const {
    const ActionSpec& own = spec.actions[action];
    const auto& [pieces, word] = parameters_[action];
    if (!own.by_entry || own.kind == Kind::kMeter) return own.value;
    if (action == selector_) {
        auto* cell = data.load<uint64_t*>(word + 1);
        return cell != nullptr ? load_acquire(*cell) : data.words()[word];
    }
    if (own.kind != Kind::kSet) return own.to.width > 32 ? data.load<Bits>(word) : data.words()[word];
    Bits value = 0;
    for (const Piece& piece : pieces) value |= piece.get(data.words());
    return value;
}

RefCounted& ActionProgram::resource_of(size_t action, const ActionData& data) const {
    const ActionSpec& own = spec.actions[action];
    return own.by_entry ? *data.load<RefCounted*>(parameters_[action].word) : *own.resource;
}

const EncapHeader& ActionProgram::header_of(size_t action, const ActionData& data) const {
    if (!spec.actions[action].has_own_header) return static_cast<EncapResource&>(resource_of(action, data)).get();
    return *reinterpret_cast<const EncapHeader*>(data.words() + data.words()[parameters_[action].word]);
}

std::string ActionProgram::describe(const ActionData& data) const {
    std::string text;
    for (size_t i = 0; i < spec.actions.size(); ++i) {
        const ActionSpec& action = spec.actions[i];
        const Field* field = action.field;
        text += "; ";
        if (action.kind == Kind::kSet) {
            text += fmt::format("set {}={}{}", field->name, field->text(value_of(i, data) & action.mask),
                                action.mask == ones(action.to.width) ? "" : "/" + field->text(action.mask));
        } else if (action.kind == Kind::kCopy) {
            text += fmt::format("copy {} bits to {}", action.to.width, field->name);
        } else if (action.kind == Kind::kAdd) {
            text += fmt::format("add {} to {}", action.from.width != 0 ? "a field" : field->text(value_of(i, data)),
                                field->name);
        } else if (action.kind == Kind::kPush) {
            text += fmt::format("push VLAN {}", static_cast<uint32_t>(value_of(i, data)) & 0xFFF);
        } else {
            text += name_of(action.kind);
        }
    }
    return text;
}

void ActionData::release() const {
    for (const uint16_t word : program->resource_words_) {
        if (const auto* resource = load<RefCounted*>(word)) resource->release();
    }
    if (!program->spec.forward && forward.target != nullptr) forward.target->release();
    if (program->is_entrys_own_) delete program;
}

void ActionData::prefetch_resources() const {
    for (const uint16_t word : program->resource_words_) {
        __builtin_prefetch(load<const char*>(word), 1);
        __builtin_prefetch(load<const char*>(word) + kCacheLine);
    }
}

ActionDraft::ActionDraft(const ActionProgram& program)
    : used_(program.words_), data_(*new(storage_) ActionData(program.common_)) {
    std::fill_n(words_, used_, 0);
}

void ActionDraft::set_value(size_t action, Bits value) {
    const ActionSpec& spec = program().spec.actions[action];
    const auto& [pieces, word] = program().parameter(action);
    if (spec.kind == Kind::kSet && action != program().selector_) {
        for (const Piece& piece : pieces) piece.put(words_, value);
    } else if (spec.to.width > 32) {
        std::memcpy(&words_[word], &value, sizeof(value));
    } else {
        words_[word] = static_cast<uint32_t>(value);
    }
}

void ActionDraft::set_resource(size_t action, RefCounted& resource) {
    resource.retain();
    const RefCounted* address = &resource;
    std::memcpy(&words_[program().parameter(action).word], static_cast<const void*>(&address), sizeof(void*));
}

void ActionDraft::set_header(size_t action, const EncapHeader& header) {
    words_[program().parameter(action).word] = static_cast<uint32_t>(used_);
    std::memcpy(&words_[used_], &header, header.used_size());
    used_ += (header.used_size() + 3) / 4;
}

void ActionDraft::set_forward(const Forward& forward) {
    if (forward.target != nullptr) forward.target->retain();
    data_.forward = forward;
}

const ActionData* ActionDraft::store(void* memory) {
    is_stored_ = true;
    auto* stored = new (memory) ActionData(data_);
    std::copy_n(words_, used_, stored->words());
    return stored;
}

}  // namespace softdpu::flow
