// SPDX-License-Identifier: Apache-2.0
// A peer that speaks the wire format itself, and gets it wrong.
#include "libs/comch/ends.hpp"
#include "libs/comch/wire.hpp"

namespace softdpu::test {
namespace {

using comch::ComchFrameType;
using comch::FrameHeader;

Bytes frame(const FrameHeader& header, size_t body = 0) {
    const link::Bytes head = link::bytes_of(header).first(comch::header_size(header.type));
    Bytes bytes(head.size() + body, 'x');
    std::ranges::copy(head, bytes.begin());
    return bytes;
}

struct BadCase {
    std::vector<Bytes> frames;
    std::string_view logged;
};

class RawChannel {
public:
    RawChannel(const Bench& bench, std::string_view name) : bench_(bench) {
        ok(link::Channel::connect(name, channel_));
        poller_.add(*channel_);
    }

    void send(const Bytes& bytes) {
        until([&] { return channel_->send(bytes) != DOCA_ERROR_AGAIN; });
        until([&] { return channel_->flush(); });
    }

    /// The body of the next frame.
    std::string receive() {
        until([&] { return channel_->peek().has_value(); });
        const link::Bytes body = channel_->peek()->subspan(sizeof(FrameHeader));
        std::string text(body.begin(), body.end());
        channel_->pop();
        return text;
    }

    void await_end() {
        until([&] {
            while (channel_->peek()) channel_->pop();
            return channel_->has_ended();
        });
    }

private:
    void until(const std::function<bool()>& condition) {
        bool done = false;
        bench_.progress_until([&] {
            poller_.refresh();
            return done = done || condition();
        });
    }

    const Bench& bench_;
    link::Poller poller_;
    std::unique_ptr<link::Channel> channel_;
};

Bytes hello() { return frame({.type = ComchFrameType::kHello, .amount = 100}); }

TEST_P(Comch, AMalformedFrameEndsOnlyItsConnection) {
    const std::vector<BadCase> cases{
        {{Bytes(3)}, "length is 3"},
        {{Bytes(9, 1)}, "length is 9"},
        {{frame({.type = ComchFrameType::kHello, .version = 9, .amount = 100})}, "version is 9"},
        {{frame({.type = ComchFrameType::kHello, .amount = 65537})}, "amount is 65537"},
        {{frame({.type = ComchFrameType::kMessage})}, "out of turn"},
        {{hello(), hello()}, "out of turn"},
        {{hello(), frame({.type = ComchFrameType{200}})}, "type is 200"},
        {{hello(), frame({.type = ComchFrameType::kMessage}, 101)}, "length is 101"},
        {{hello(), frame({.type = ComchFrameType::kMessage, .id = 1})}, "id is 1"},
        {{hello(), frame({.type = ComchFrameType::kConsumerDown, .id = 5})}, "id 5"},
        {{hello(), frame({.type = ComchFrameType::kConsumerUp, .id = 5}, 3)}, "'xxx'"},
        {{hello(), frame({.type = ComchFrameType::kCredit, .id = 1, .amount = 1})}, "out of turn"},
    };
    Peer peer = client_peer([&](Peer& line, ClientEnd& client) {
        for (const BadCase& bad : cases) {
            RawChannel raw(client.bench, "comch/0/service");
            for (const Bytes& bytes : bad.frames) raw.send(bytes);
            raw.await_end();
            client.send({1});
            line.hear();
        }
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    for (const BadCase& bad : cases) {
        EXPECT_EQ(server.receive(), Bytes{1});
        EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr(std::string(bad.logged))));
        peer.say();
    }
    peer.join();
}

TEST_P(Comch, AMalformedPieceStopsOnlyItsConsumer) {
    const Bytes first = frame({.type = ComchFrameType::kFirstFragment, .id = 1, .amount = 8}, 4);
    const Bytes whole = frame({.type = ComchFrameType::kFirstFragment, .id = 1});
    const std::vector<BadCase> cases{
        {{frame({.type = ComchFrameType::kFirstFragment, .id = 1, .amount = 8}, 9)}, "length is 9"},
        {{frame({.type = ComchFrameType::kFirstFragment, .immediate = 5, .id = 1}, 4)}, "immediate length is 5"},
        {{frame({.type = ComchFrameType::kFirstFragment, .immediate = 33, .id = 1}, 33)}, "immediate length is 33"},
        {{frame({.type = ComchFrameType::kNextFragment}, 1)}, "out of turn"},
        {{first, frame({.type = ComchFrameType::kNextFragment}, 5)}, "length is 5"},
        {{first, first}, "out of turn"},
        {{whole, whole}, "out of turn"},
    };
    Peer peer([&](Peer& line) {
        Bench bench(kHost);
        line.hear();
        RawChannel control(bench, "comch/0/service");
        control.send(hello());
        control.receive();
        for (const BadCase& bad : cases) {
            RawChannel lane(bench, control.receive());
            lane.receive();
            for (const Bytes& bytes : bad.frames) lane.send(bytes);
            lane.await_end();
            control.receive();
        }
        line.hear();
    });
    Bench bench;
    ServerEnd server(bench);
    server.meet(peer);
    for (const BadCase& bad : cases) {
        ConsumerEnd consumer(bench, server.connection);
        consumer.start();
        ok(consumer.post(consumer.buffer(8)));
        bench.progress_until([&] { return consumer.is(DOCA_CTX_STATE_IDLE); });
        EXPECT_THAT(take_log(), testing::Contains(testing::HasSubstr(std::string(bad.logged))));
    }
    settle(bench);
    EXPECT_EQ(server.disconnects, 0);
    peer.say();
    peer.join();
}

}  // namespace
}  // namespace softdpu::test
