// SPDX-License-Identifier: Apache-2.0
// The exporting side: a table of exports, and the thread that serves them.
#include <unistd.h>

#include <cstring>
#include <list>
#include <map>
#include <set>

#include "runtime/base/instrumentation.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/thread.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/link/memory/exported_range.hpp"
#include "runtime/link/memory/lifeline.hpp"
#include "runtime/link/memory/mapped_import.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/link/progress/async_progress.hpp"

namespace softdpu::link {
namespace {

/// Serves importers' requests. Never destroyed. The lock of `progress_` guards everything, the channels included.
class MemoryServer final : AsyncProgress::Client {
public:
    /// Finds the server for this process and the node that the settings name.
    static Status current(MemoryServer*& server) {
        std::string node;
        Directory* directory = nullptr;
        SOFTDPU_TRY(settings::kNode.read(node));
        SOFTDPU_TRY(Directory::current(directory));
        static constinit ProcessMutex mutex;
        const MutexLock lock(mutex);
        static auto& servers = *new std::map<std::pair<Directory*, std::string>, MemoryServer*>;
        MemoryServer*& known = servers[{directory, node}];
        if (known == nullptr) known = new MemoryServer;
        known->progress_.start();
        server = known;
        return DOCA_SUCCESS;
    }

    Status add(const ExportInfo& info, std::function<void(uint64_t)> on_atomic, ExportDescriptor& descriptor) {
        descriptor = ExportDescriptor::make(id_, random_token());
        const MutexLock lock(progress_);
        if (listener_ == nullptr || listener_->lost()) {
            SOFTDPU_TRY(Listener::listen(descriptor.service(), listener_));
            poller_.add(*listener_);
        }
        entries_.try_emplace(descriptor.key, info, descriptor.key).first->second.on_atomic = std::move(on_atomic);
        return DOCA_SUCCESS;
    }

    void remove(const Token& key) {
        if (progress_.inherited()) return;
        const MutexLock lock(progress_);
        erase(key);
    }

    void notify(const Token& key, size_t offset, uint64_t value) {
        if (progress_.inherited()) return;
        const MutexLock lock(progress_);
        notify_watchers(key, offset, value);
    }

private:
    struct Importer {
        std::unique_ptr<Channel> channel;
        std::optional<RegisteredImporter> direct_access;
        /// The request that is being answered; or, for a watcher, the word that it watches.
        MemoryRequest request{};
        std::optional<MemoryReply> reply;
        /// The outcome so far of a batch of writes.
        MemoryReply written{};
        /// What a read has yet to send, in `extents`.
        std::span<ReadExtent> unread;
        std::array<ReadExtent, kMaxSegments> extents;
        bool watches = false;
        std::set<Token> delegated;
    };

    struct ExportEntry {
        ExportEntry(const ExportInfo& exported, const Token& key)
            : info(exported), range(exported.address, exported.length, key) {
            info.key_address = range.key_address();
            info.export_number = range.number();
        }

        ExportInfo info;
        ExportedRange range;
        std::function<void(uint64_t)> on_atomic;
        std::set<Token> delegated;
        // Set if this export was made by kDelegate.
        ExportEntry* parent = nullptr;
        Importer* delegator = nullptr;
        bool fault_was_logged = false;
    };

    ExportEntry* find(const Token& key) SOFTDPU_REQUIRES(progress_) {
        const auto found = entries_.find(key);
        return found != entries_.end() ? &found->second : nullptr;
    }

    // NOLINTNEXTLINE(performance-unnecessary-value-param): a reference might point into what is erased.
    void erase(Token key) SOFTDPU_REQUIRES(progress_) {
        ExportEntry* entry = find(key);
        if (entry == nullptr) return;
        while (!entry->delegated.empty()) erase(*entry->delegated.begin());
        if (entry->parent != nullptr) entry->parent->delegated.erase(key);
        if (entry->delegator != nullptr) entry->delegator->delegated.erase(key);
        entries_.erase(key);
        if (watcher_count_ == 0) return;
        watcher_count_ -=
            clients_.remove_if([&](const Importer& client) { return client.watches && client.request.key == key; });
    }

    void drop(Importer& client) SOFTDPU_REQUIRES(progress_) {
        while (!client.delegated.empty()) erase(*client.delegated.begin());
        if (buffered_for_ == &client) buffered_for_ = nullptr;
        watcher_count_ -= client.watches ? 1 : 0;
        clients_.remove_if([&](const Importer& other) { return &other == &client; });
    }

    bool advance() override {
        progress_.assert_held();
        bool worked = false;
        for (size_t n = poller_.refresh(); n > 0; --n) worked |= serve(poller_.next());
        return worked;
    }

    bool serve(Pollable* member) SOFTDPU_REQUIRES(progress_) {
        if (member == nullptr) return false;
        if (member == listener_.get()) {
            std::unique_ptr<Channel> channel = listener_->accept();
            if (channel == nullptr) return false;
            Importer& added = clients_.emplace_back();
            added.channel = std::move(channel);
            added.channel->owner = &added;
            poller_.add(*added.channel);
            return true;
        }
        Importer& client = *static_cast<Importer*>(member->owner);
        // Peek even if a reply is pending, so that the waiting message does not keep this thread awake.
        const auto message = client.channel->peek();
        bool worked = message && !client.reply;
        bool valid = true;
        if (worked) {
            valid = client.watches ? send_current_value(client, 1) : handle_message(client, *message);
            client.channel->pop();
        }
        if (client.reply) worked |= send_reply(client);
        client.channel->flush();
        if (!valid || client.channel->has_ended() || (client.reply && client.channel->peer_gone())) drop(client);
        return worked;
    }

    bool handle_message(Importer& client, Bytes message) SOFTDPU_REQUIRES(progress_) {
        if (client.direct_access) client.direct_access->reopen_after_exit();
        copier_.reset();
        do {
            Bytes body;
            if (!take_request(message, client.request, body)) {
                log_error(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a malformed request", client.channel->peer_name());
                return false;
            }
            if (!handle_request(client, body)) return false;
        } while (!message.empty());
        return true;
    }

    const FallibleCopier& copier() SOFTDPU_REQUIRES(progress_) { return copier_ ? *copier_ : copier_.emplace(); }

    static Status admit(const Importer& client, const MemoryRequest& request, const ExportEntry* entry) {
        if (entry == nullptr) return DOCA_ERROR_NOT_FOUND;
        const Status status = check_access(request, entry->info);
        if (status == DOCA_SUCCESS) return status;
        return fail(status, "refused {} an access of {} bytes at offset {} of an export of {} bytes",
                    client.channel->peer_name(), request.length, request.offset, entry->info.length);
    }

    bool handle_request(Importer& client, Bytes body) SOFTDPU_REQUIRES(progress_) {
        const MemoryRequest& request = client.request;
        ExportEntry* entry = find(request.key);
        if (request.operation == MemoryRequest::kWriteRange) return handle_write(client, entry, body), true;
        Status status = admit(client, request, entry);
        if (request.operation == MemoryRequest::kWatchWord) {
            if (status != DOCA_SUCCESS || !client.delegated.empty()) return false;
            client.watches = true;
            ++watcher_count_;
            return send_current_value(client, 0);
        }
        uint64_t value = 0;
        if (status == DOCA_SUCCESS) status = execute(client, *entry, body, value);
        client.reply = {status, value};
        return true;
    }

    void handle_write(Importer& client, ExportEntry* entry, Bytes chunk) SOFTDPU_REQUIRES(progress_) {
        const MemoryRequest& request = client.request;
        MemoryReply& written = client.written;
        if (written.status == DOCA_SUCCESS) written.status = admit(client, request, entry);
        if (written.status == DOCA_SUCCESS)
            written.status = report_fault(client, *entry, entry->range.write(request.offset, chunk, copier()));
        if (written.status == DOCA_SUCCESS) written.value += chunk.size();
        if (chunk.size() == request.length && request.operand == 0) client.reply = std::exchange(written, {});
    }

    static Status begin_read(Importer& client, const ExportEntry& entry, Bytes further) {
        MemoryRequest request = client.request;
        client.extents[0] = {request.offset, request.length};
        std::ranges::copy(further, reinterpret_cast<uint8_t*>(&client.extents[1]));
        client.unread = std::span(client.extents).first(1 + further.size() / sizeof(ReadExtent));
        for (const ReadExtent& extent : client.unread.subspan(1)) {
            request.offset = extent.offset;
            request.length = extent.length;
            SOFTDPU_TRY(admit(client, request, &entry));
        }
        return DOCA_SUCCESS;
    }

    Status execute(Importer& client, ExportEntry& entry, Bytes body, uint64_t& value) SOFTDPU_REQUIRES(progress_) {
        const MemoryRequest& request = client.request;
        switch (request.operation) {
            case MemoryRequest::kAttach:
                entry.info.process = ::getpid();
                entry.info.thread = thread_id();
                if (void* area = client.channel->shared_area(); area != nullptr && !client.direct_access)
                    client.direct_access.emplace(*static_cast<DirectAccessState*>(area));
                if (client.direct_access && MappedImport::is_worthwhile(entry.info))
                    entry.info.lifeline = lifeline_.hold();
                return DOCA_SUCCESS;
            case MemoryRequest::kReadRange:
                return begin_read(client, entry, body);
            case MemoryRequest::kAtomicWord:
                SOFTDPU_TRY(report_fault(client, entry, entry.range.apply(request, value)));
                announce_change(request, entry, value);
                return DOCA_SUCCESS;
            case MemoryRequest::kDelegate:
                return delegate(client, entry, body);
            case MemoryRequest::kRevoke:
                if (entry.delegator != &client) return DOCA_ERROR_NOT_PERMITTED;
                erase(request.key);
                return DOCA_SUCCESS;
            default:
                return DOCA_SUCCESS;
        }
    }

    Status delegate(Importer& client, ExportEntry& parent, Bytes body) SOFTDPU_REQUIRES(progress_) {
        Token key{};
        std::ranges::copy(body, key.begin());
        const ExportInfo info{parent.info.address, parent.info.length, static_cast<uint32_t>(client.request.operand),
                              static_cast<uint32_t>(client.request.expected)};
        if (parent.parent != nullptr || entries_.contains(key)) return DOCA_ERROR_NOT_PERMITTED;
        ExportEntry& child = entries_.try_emplace(key, info, key).first->second;
        child.range.inherit_unmapped(parent.range);
        child.parent = &parent;
        child.delegator = &client;
        parent.delegated.insert(key);
        client.delegated.insert(key);
        return DOCA_SUCCESS;
    }

    static Status report_fault(const Importer& client, ExportEntry& entry, Status status) {
        if (status == DOCA_SUCCESS || std::exchange(entry.fault_was_logged, true)) return status;
        diag::report(diag::Rule::kMemoryRemapped, {},
                     "{} used the {} bytes exported at {:#x}, which this process has since unmapped or protected",
                     client.channel->peer_name(), entry.info.length, entry.info.address);
        return status;
    }

    void announce_change(const MemoryRequest& request, const ExportEntry& entry, uint64_t old)
        SOFTDPU_REQUIRES(progress_) {
        const auto operation = static_cast<Atomic>(request.atomic);
        if (request.length != sizeof(uint64_t) || operation == Atomic::kLoad ||
            (operation == Atomic::kCompareSwap && old != request.expected))
            return;
        const uint64_t value = operation == Atomic::kAdd ? old + request.operand : request.operand;
        notify_watchers(request.key, request.offset, value);
        if (entry.on_atomic) entry.on_atomic(value);
    }

    /// Fills the buffer with a read's next bytes. After a failure, those in front of it are sent first.
    Status buffer_chunk(const Importer& client, ExportEntry& entry) SOFTDPU_REQUIRES(progress_) {
        copier_.reset();
        buffered_size_ = 0;
        for (const ReadExtent& extent : client.unread) {
            const std::span piece(&read_buffer_[buffered_size_], std::min(extent.length, kChunk - buffered_size_));
            const Status status = report_fault(client, entry, entry.range.read(extent.offset, piece, copier()));
            if (status != DOCA_SUCCESS) return buffered_size_ > 0 ? DOCA_SUCCESS : status;
            buffered_size_ += piece.size();
            if (buffered_size_ == kChunk) break;
        }
        return DOCA_SUCCESS;
    }

    static void consume(std::span<ReadExtent>& unread, size_t bytes) {
        for (; !unread.empty() && unread.front().length <= bytes; unread = unread.subspan(1))
            bytes -= unread.front().length;
        if (!unread.empty()) unread.front() = {unread.front().offset + bytes, unread.front().length - bytes};
    }

    bool send_reply(Importer& client) SOFTDPU_REQUIRES(progress_) {
        const MemoryRequest& request = client.request;
        const bool reads = request.operation == MemoryRequest::kReadRange;
        Bytes body;
        if (client.reply->status == DOCA_SUCCESS && (reads || request.operation == MemoryRequest::kAttach)) {
            ExportEntry* entry = find(request.key);
            if (entry == nullptr) {
                client.reply->status = DOCA_ERROR_NOT_FOUND;
            } else if (reads && std::exchange(buffered_for_, &client) != &client) {
                client.reply->status = buffer_chunk(client, *entry);
            }
            if (client.reply->status == DOCA_SUCCESS)
                body = reads ? Bytes(read_buffer_.get(), buffered_size_) : bytes_of(entry->info);
        }
        if (client.channel->send(bytes_of(*client.reply), body) != DOCA_SUCCESS) return false;
        buffered_for_ = nullptr;
        if (reads) consume(client.unread, body.size());
        if (!reads || body.empty() || client.unread.empty()) client.reply.reset();
        return true;
    }

    bool send_current_value(Importer& client, size_t marks) SOFTDPU_REQUIRES(progress_) {
        uint64_t value = 0;
        const uint8_t mark = 0;
        return find(client.request.key)->range.apply(client.request, value) == DOCA_SUCCESS &&
               client.channel->post(bytes_of(value), {&mark, marks}) == DOCA_SUCCESS;
    }

    void notify_watchers(const Token& key, size_t offset, uint64_t value) SOFTDPU_REQUIRES(progress_) {
        if (watcher_count_ == 0) return;
        for (Importer& client : clients_) {
            if (!client.watches || client.request.key != key || client.request.offset != offset) continue;
            // A watcher that is far behind misses values, but never the last.
            if (client.channel->queued() < kMaxUnreadValues || !client.channel->replace_newest(bytes_of(value)))
                std::ignore = client.channel->post(bytes_of(value));  // A watcher that has gone is dropped in its turn.
        }
    }

    const Token id_ = random_token();
    Poller poller_;
    std::unique_ptr<Listener> listener_ SOFTDPU_GUARDED_BY(progress_);
    std::map<Token, ExportEntry> entries_ SOFTDPU_GUARDED_BY(progress_);
    std::list<Importer> clients_ SOFTDPU_GUARDED_BY(progress_);
    size_t watcher_count_ SOFTDPU_GUARDED_BY(progress_) = 0;
    /// The next chunk of a read, which stays while its channel is full.
    std::unique_ptr<uint8_t[]> read_buffer_ = std::make_unique_for_overwrite<uint8_t[]>(kChunk);
    const Importer* buffered_for_ SOFTDPU_GUARDED_BY(progress_) = nullptr;
    size_t buffered_size_ SOFTDPU_GUARDED_BY(progress_) = 0;
    /// Made anew for each message.
    std::optional<FallibleCopier> copier_ SOFTDPU_GUARDED_BY(progress_);
    Lifeline lifeline_ SOFTDPU_GUARDED_BY(progress_);
    AsyncProgress progress_{"softdpu-memory", poller_, *this};
};

class ServedExport final : public Export {
public:
    ServedExport(MemoryServer& server, const ExportDescriptor& descriptor) : server_(server), descriptor_(descriptor) {}
    ~ServedExport() override { server_.remove(descriptor_.key); }

    Bytes descriptor() const override { return bytes_of(descriptor_); }
    void notify(size_t offset, uint64_t value) override { server_.notify(descriptor_.key, offset, value); }

private:
    MemoryServer& server_;
    ExportDescriptor descriptor_;
};

}  // namespace

Status Export::create(void* address, size_t length, uint32_t rights, uint32_t label, std::unique_ptr<Export>& made,
                      std::function<void(uint64_t)> on_atomic) {
    MemoryServer* server = nullptr;
    SOFTDPU_TRY(MemoryServer::current(server));
    ExportDescriptor descriptor;
    SOFTDPU_TRY(
        server->add({reinterpret_cast<uintptr_t>(address), length, rights, label}, std::move(on_atomic), descriptor));
    made = std::make_unique<ServedExport>(*server, descriptor);
    if ((rights & (kWrite | kAtomic)) != 0 && address != nullptr) mark_remotely_written(address, length);
    return DOCA_SUCCESS;
}

Status Export::create_for_address_space(std::unique_ptr<Export>& made) {
    const SkipUnmapWatch unwatched;
    return create(nullptr, size_t{1} << 62, kRead | kWrite | kAtomic, 0, made);
}

}  // namespace softdpu::link
