// Reads a bucket from the stores that hold its pieces, this process's or other workers'.
#include <future>
#include <set>

#include "common/base/codec.h"
#include "common/data/serialize.h"
#include "worker/shuffle/store_state.h"

namespace sluice {
namespace {

using shuffle::Cursor;
using Take = std::function<bool(const Batch&)>;

// What an attempt may hold of the replies of all its peers together.
constexpr uint64_t kHeldBytes = 32 << 20;
// Replies double from this size, so that work begins soon, and little is wasted if the attempt is split.
constexpr uint64_t kFirstReplyBytes = 2 << 20;
// Each takes a thread.
constexpr size_t kMostPeersAhead = 64;

// What one other worker holds of one exchange, with the pieces that were last pulled from it.
struct Peer {
  shuffle::PullRequest request;
  Cursor from;
  shuffle::PullReply reply;
  Cursor ahead_from;
  std::future<shuffle::PullReply> ahead;  // So that a slow peer works while this attempt does.

  bool Covers(const Cursor& place) const { return from <= place && place < reply.end; }
};

class StoreExchangeIo final : public ExchangeIo {
 public:
  StoreExchangeIo(ShuffleStore& store, const Plan& plan, std::string run, uint64_t attempt, const RangeTracker& range,
                  std::map<ExchangeId, std::vector<Producer>> producers, AskPeer ask)
      : store_(store),
        plan_(plan),
        run_(std::move(run)),
        attempt_(attempt),
        range_(range),
        producers_(std::move(producers)),
        ask_(std::move(ask)) {
    for (const auto& [exchange, list] : producers_) {
      for (const Producer& producer : list) {
        if (producer.address.empty()) continue;
        shuffle::PullRequest& request = peers_[{exchange, producer.address}].request;
        request.run = run_;
        request.exchange = exchange;
        request.attempts.push_back(producer.attempt);
      }
    }
  }

  std::unique_ptr<ExchangeWriter> OpenWriter(ExchangeId exchange) override {
    return store_.OpenWriter(run_, attempt_, exchange, plan_.exchanges[exchange].buckets);
  }

  void Read(ExchangeId exchange, uint32_t bucket, const Take& take) override {
    std::vector<Type> types;
    for (const ColumnRef& column : plan_.exchanges[exchange].columns) types.push_back(column.type);
    if (begun_.insert(exchange).second) {
      for (auto& [key, peer] : peers_) {
        if (key.first == exchange) PullAhead(peer, key.second, {bucket, 0, 0});
      }
    }
    std::map<std::string_view, uint32_t> read_from;  // Producers done, by address.
    for (const Producer& producer : producers_[exchange]) {
      const bool wants_more =
          producer.address.empty()
              ? ReadLocal({run_, exchange, producer.attempt}, bucket, types, take)
              : ReadRemote(exchange, producer, {bucket, read_from[producer.address]++, 0}, types, take);
      if (!wants_more) return;
    }
  }

 private:
  bool ReadLocal(const shuffle::OutputKey& key, uint32_t bucket, std::span<const Type> types, const Take& take) {
    const auto output = store_.state().Find(key);
    for (const auto& piece : output->buckets[bucket]) {
      const auto* held = std::get_if<Batch>(&piece);
      const Batch batch = held != nullptr
                              ? *held
                              : DeserializeBatch(output->ReadPiece(std::get<Extent>(piece), std::get<2>(key)), types);
      if (!take(batch)) return false;
    }
    return true;
  }

  bool ReadRemote(ExchangeId exchange, const Producer& producer, Cursor place, std::span<const Type> types,
                  const Take& take) {
    Peer& peer = peers_.at({exchange, producer.address});
    for (;; ++place.piece) {
      if (!peer.Covers(place)) Pull(peer, producer, place);
      const auto found = peer.reply.pieces.find(place);
      if (found == peer.reply.pieces.end()) return true;
      if (!take(DeserializeBatch(found->second, types))) return false;
    }
  }

  void Pull(Peer& peer, const Producer& producer, const Cursor& place) {
    peer.reply = {};
    try {
      if (peer.ahead.valid() && peer.ahead_from <= place) {
        peer.from = peer.ahead_from;
        peer.reply = peer.ahead.get();
      }
      if (peer.reply.problem.empty() && !peer.Covers(place)) {
        peer.from = place;
        peer.reply = Ask(producer.address, RequestFrom(peer, place));
      }
    } catch (const Error& error) {
      throw InputLost(error.what(), producer.attempt);
    }
    const shuffle::PullReply& reply = peer.reply;
    if (!reply.problem.empty()) throw InputLost(reply.problem, reply.lost_attempt.value_or(producer.attempt));
    PullAhead(peer, producer.address, reply.end);
  }

  void PullAhead(Peer& peer, const std::string& address, const Cursor& from) {
    if (peer.ahead.valid() || from.bucket >= EndBucket(peer) || peers_.size() > kMostPeersAhead) return;
    peer.ahead_from = from;
    peer.ahead = std::async(std::launch::async, &StoreExchangeIo::Ask, this, address, RequestFrom(peer, from));
  }

  // An exchange with one bucket is read whole, whatever the attempt's range.
  uint32_t EndBucket(const Peer& peer) const {
    return static_cast<uint32_t>(std::min<int64_t>(range_.range().end, plan_.exchanges[peer.request.exchange].buckets));
  }

  std::string RequestFrom(Peer& peer, const Cursor& from) const {
    peer.request.from = from;
    peer.request.bytes = std::min(
        {std::max(kFirstReplyBytes, 2 * peer.request.bytes), kHeldBytes / 2 / peers_.size(), shuffle::kMaxReplyBytes});
    peer.request.end_bucket = std::max(EndBucket(peer), from.bucket + 1);
    return Encode(peer.request);
  }

  shuffle::PullReply Ask(const std::string& address, const std::string& request) const {
    return Decode<shuffle::PullReply>(ask_(address, request));
  }

  ShuffleStore& store_;
  const Plan& plan_;
  std::string run_;
  uint64_t attempt_;
  const RangeTracker& range_;
  std::map<ExchangeId, std::vector<Producer>> producers_;
  AskPeer ask_;
  std::set<ExchangeId> begun_;
  std::map<std::pair<ExchangeId, std::string>, Peer> peers_;
};

}  // namespace

std::unique_ptr<ExchangeIo> OpenExchangeIo(ShuffleStore& store, const Plan& plan, std::string run, uint64_t attempt,
                                           const RangeTracker& range,
                                           std::map<ExchangeId, std::vector<Producer>> producers, AskPeer ask) {
  return std::make_unique<StoreExchangeIo>(store, plan, std::move(run), attempt, range, std::move(producers),
                                           std::move(ask));
}

}  // namespace sluice
