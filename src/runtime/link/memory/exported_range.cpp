// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/exported_range.hpp"

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/link/memory/memory.hpp"

namespace softdpu::link {

/// The process's exported ranges and direct importers; never destroyed. The UnmapWatch's thread takes the lock, so
/// nothing may allocate or free under it.
class ExportTable {
public:
    static ExportTable& instance() {
        static constinit ProcessMutex making;
        static ExportTable* table = nullptr;
        const MutexLock lock(making);
        if (table == nullptr || table->origin_.inherited()) keep_forever(table = new ExportTable);
        return *table;
    }

    Mutex mutex;
    IntrusiveQueue<ExportedRange> ranges SOFTDPU_GUARDED_BY(mutex);
    IntrusiveQueue<RegisteredImporter> importers SOFTDPU_GUARDED_BY(mutex);
    uint32_t last_number SOFTDPU_GUARDED_BY(mutex) = 0;
    UnmapWatch watch{[this] { note_unmapping(); }};

    template <class Action>
    void for_each_importer(Action&& action) SOFTDPU_REQUIRES(mutex) {
        for (RegisteredImporter* importer = importers.front(); importer != nullptr; importer = importer->queue_next)
            action(importer->state_);
    }

private:
    /// Reading an event releases the unmapping thread, which may map something else there. So all direct access closes
    /// first, before it is known which range the event is about.
    void note_unmapping() {
        const MutexLock lock(mutex);
        for_each_importer([](DirectAccessState& state) { state.close(DirectAccessState::kUnmapping); });
        while (const auto gone = watch.next()) {
            for (ExportedRange* range = ranges.front(); range != nullptr; range = range->queue_next) {
                const bool is_address_space = range->bytes_.begin == 0;
                if (is_address_space || gone->end <= range->bytes_.begin || gone->begin >= range->bytes_.end) continue;
                range->unmapped_ = {std::min(range->unmapped_.begin, gone->begin),
                                    std::max(range->unmapped_.end, gone->end)};
                range->key_ = {};
            }
        }
        for_each_importer([](DirectAccessState& state) {
            ++state.epoch;
            state.open(DirectAccessState::kUnmapping);
        });
    }

    void close_for_exit() {
        if (origin_.inherited()) return;
        const MutexLock lock(mutex);
        for_each_importer([](DirectAccessState& state) { state.close(DirectAccessState::kExiting); });
    }

    OwnerProcess origin_;
    Hook at_exit_{ProcessEvent::kExitBegins, [this] { close_for_exit(); }};
};

namespace {

template <class Word>
uint64_t apply_atomic(Atomic operation, const MemoryRequest& request, uintptr_t address) {
    const std::atomic_ref word(*reinterpret_cast<Word*>(address));
    const auto operand = static_cast<Word>(request.operand);
    auto found = static_cast<Word>(request.expected);
    switch (operation) {
        case Atomic::kSwap:
            return word.exchange(operand);
        case Atomic::kAdd:
            return word.fetch_add(operand);
        case Atomic::kCompareSwap:
            word.compare_exchange_strong(found, operand);
            return found;
        default:
            return word.load();
    }
}

Status io_status(bool succeeded) { return succeeded ? DOCA_SUCCESS : DOCA_ERROR_IO_FAILED; }

thread_local bool exports_lasting_memory = false;

}  // namespace

SkipUnmapWatch::SkipUnmapWatch() { exports_lasting_memory = true; }
SkipUnmapWatch::~SkipUnmapWatch() { exports_lasting_memory = false; }

ExportedRange::ExportedRange(uint64_t address, size_t length, const Token& key)
    : table_(ExportTable::instance()),
      bytes_{address, address + length},
      watched_(!exports_lasting_memory && table_.watch.add(bytes_)),
      key_(key) {
    const MutexLock lock(table_.mutex);
    while (number_ == DirectAccessState::kEveryExport) number_ = ++table_.last_number;
    table_.ranges.push(*this);
}

ExportedRange::~ExportedRange() {
    {
        const MutexLock lock(table_.mutex);
        table_.ranges.remove(*this);
        for (volatile uint8_t& byte : key_) byte = UINT8_MAX;  // Importers read it, which the compiler cannot know.
        table_.for_each_importer([this](DirectAccessState& state) { state.revoke(number_); });
    }
    if (watched_) table_.watch.remove(bytes_);
}

void ExportedRange::inherit_unmapped(const ExportedRange& first) {
    const MutexLock lock(table_.mutex);
    if (first.unmapped_.end == 0) return;
    unmapped_ = first.unmapped_;
    key_ = {};
}

bool ExportedRange::is_intact(uint64_t offset, size_t length) const {
    return bytes_.begin + offset >= unmapped_.end || bytes_.begin + offset + length <= unmapped_.begin;
}

Status ExportedRange::read(uint64_t offset, std::span<uint8_t> to, const FallibleCopier& copier) const {
    const MutexLock lock(table_.mutex);
    const RemoteAccess remote;
    return io_status(is_intact(offset, to.size()) &&
                     copier.copy(to.data(), reinterpret_cast<void*>(bytes_.begin + offset), to.size()));
}

Status ExportedRange::write(uint64_t offset, Bytes from, const FallibleCopier& copier) const {
    const MutexLock lock(table_.mutex);
    const RemoteAccess remote;
    return io_status(is_intact(offset, from.size()) &&
                     copier.copy(reinterpret_cast<void*>(bytes_.begin + offset), from.data(), from.size()));
}

Status ExportedRange::apply(const MemoryRequest& request, uint64_t& old) const {
    const auto operation =
        request.operation == MemoryRequest::kAtomicWord ? static_cast<Atomic>(request.atomic) : Atomic::kLoad;
    const uintptr_t address = bytes_.begin + request.offset;
    const MutexLock lock(table_.mutex);
    SOFTDPU_TRY(io_status(is_intact(request.offset, request.length) &&
                          is_accessible(reinterpret_cast<void*>(address), operation != Atomic::kLoad)));
    old = (request.length == 4 ? apply_atomic<uint32_t> : apply_atomic<uint64_t>)(operation, request, address);
    return DOCA_SUCCESS;
}

RegisteredImporter::RegisteredImporter(DirectAccessState& state) : table_(ExportTable::instance()), state_(state) {
    const MutexLock lock(table_.mutex);
    table_.importers.push(*this);
}

RegisteredImporter::~RegisteredImporter() {
    const MutexLock lock(table_.mutex);
    table_.importers.remove(*this);
    state_.close(DirectAccessState::kDropped);
}

void RegisteredImporter::reopen_after_exit() const {
    if ((state_.closed & DirectAccessState::kExiting) != 0 && !in_exit_pause())
        state_.open(DirectAccessState::kExiting);
}

}  // namespace softdpu::link
