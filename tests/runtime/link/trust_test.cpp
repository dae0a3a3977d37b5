// SPDX-License-Identifier: Apache-2.0
// A peer that does not keep to the protocol is refused, and the others go on.
#include <sys/stat.h>

#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/node/directory.hpp"
#include "runtime/link/waiting.hpp"

namespace softdpu::test {

class Trust : public testing::Test {
protected:
    ScratchFolder folder;
    ScopedVariable directory{"SOFTDPU_DIR", folder.path() / std::string(150, 'n')};
};

TEST_F(Trust, BadOpeningsAreRefusedWithAReason) {
    const auto listener = listen_on("service");
    link::Directory* node = nullptr;
    ok(link::Directory::current(node));
    const auto hello = [](const char* service, const char* transport) {
        return link::ControlFrame{link::ControlFrameType::kHello, {service, transport, ""}}.encode();
    };
    const auto with = [&](size_t at, char byte) { return hello("service", "shm").replace(at, 1, 1, byte); };
    const std::pair<std::string, const char*> cases[] = {
        {"GET / HTTP/1.1\r\n", "does not speak"},
        {with(4, 9), "version 9, and this side version 3"},
        {with(6, 99), "type 99"},
        {with(11, 1), "the limit is 32768"},
        {with(12, 100), "malformed"},
        {hello("other", "shm"), "asked for 'other'"},
        {hello("service", "../x"), "no transport '../x'"},
        {hello("service", "shm"), "no sealed memory"},
        {link::ControlFrame{link::ControlFrameType::kHandoff, {""}}.encode(), "out of turn"},
    };
    for (const auto& [bytes, hint] : cases) {
        link::Socket socket;
        ok(node->connect("service", socket));
        ASSERT_TRUE(write_all(socket.get(), bytes));
        EXPECT_NE(End::accept(*listener).channel->status(), DOCA_SUCCESS);
        EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr(hint)));
        link::ControlFrame reply;
        link::FrameReader reader;
        link::Stream stream(std::move(socket));
        EXPECT_NE(reader.read(stream, reply), DOCA_SUCCESS);
        EXPECT_THAT(reader.problem, testing::HasSubstr("it refused"));
    }
    std::unique_ptr<link::Channel> good;
    ok(link::Channel::connect("service", good));
    EXPECT_EQ(End::accept(*listener).channel->status(), DOCA_SUCCESS);
}

TEST_F(Trust, TheExporterChecksEachRequestItself) {
    Bytes memory(64);
    std::unique_ptr<link::Export> exported;
    ok(link::Export::create(memory.data(), 32, link::kWrite, 0, exported));
    link::ExportDescriptor descriptor;
    ok(link::ExportDescriptor::parse(exported->descriptor(), descriptor));
    End end = End::connect(descriptor.service());
    const auto ask = [&](link::MemoryRequest::Operation operation, const link::Token& key, uint64_t offset) {
        const link::MemoryRequest request{operation, 0, key, offset, 8, 0, 0};
        ok(end.channel->send(link::bytes_of(request), Bytes(operation == link::MemoryRequest::kWriteRange ? 8 : 0, 1)));
        return static_cast<Status>(end.receive()[0]);
    };
    refused(ask(link::MemoryRequest::kWriteRange, descriptor.key, 25), DOCA_ERROR_INVALID_VALUE, {"offset 25"});
    refused(ask(link::MemoryRequest::kReadRange, descriptor.key, 0), DOCA_ERROR_NOT_PERMITTED);
    EXPECT_EQ(ask(link::MemoryRequest::kWriteRange, {}, 0), DOCA_ERROR_NOT_FOUND);
    // A write that is refused takes the rest of its batch with it.
    const link::MemoryRequest beyond{link::MemoryRequest::kWriteRange, 0, descriptor.key, 32, 8, 1, 0};
    ok(end.channel->send(link::bytes_of(beyond), Bytes(8, 1)));
    refused(ask(link::MemoryRequest::kWriteRange, descriptor.key, 0), DOCA_ERROR_INVALID_VALUE, {"offset 32"});
    end.send(Bytes(3));
    refused(end.end(), DOCA_ERROR_CONNECTION_RESET, {"malformed"});
    exported.reset();
    EXPECT_EQ(memory, Bytes(64));
}

TEST_F(Trust, TheExporterChecksEachExtentOfARead) {
    Bytes memory(64);
    std::unique_ptr<link::Export> exported;
    ok(link::Export::create(memory.data(), 32, link::kRead, 0, exported));
    link::ExportDescriptor descriptor;
    ok(link::ExportDescriptor::parse(exported->descriptor(), descriptor));
    End end = End::connect(descriptor.service());
    const link::MemoryRequest request{link::MemoryRequest::kReadRange, 0, descriptor.key, 0, 8, 0, 0};
    ok(end.channel->send(link::bytes_of(request), link::bytes_of(link::ReadExtent{25, 8})));
    refused(static_cast<Status>(end.receive()[0]), DOCA_ERROR_INVALID_VALUE, {"offset 25"});
    ok(end.channel->send(link::bytes_of(request), Bytes(link::kMaxSegments * sizeof(link::ReadExtent))));
    refused(end.end(), DOCA_ERROR_CONNECTION_RESET, {"malformed"});
}

TEST_F(Trust, ADirectoryThatOthersCanWriteToIsRefused) {
    ::chmod(folder.path().c_str(), 0777);
    const ScopedVariable shared("SOFTDPU_DIR", folder.path());
    std::unique_ptr<link::Listener> listener;
    refused(link::Listener::listen("service", listener), DOCA_ERROR_NOT_PERMITTED, {"mode 777"});
}

}  // namespace softdpu::test
