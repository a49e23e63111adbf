// Reads a bucket from the stores that hold its pieces, this process's or other workers'.
#include "common/base/codec.h"
#include "common/data/serialize.h"
#include "worker/shuffle/store_state.h"

namespace sluice {
namespace {

using shuffle::Cursor;
using Take = std::function<bool(const Batch&)>;

// What an attempt may hold of the replies of all its peers together.
constexpr uint64_t kHeldBytes = 24 << 20;

// What one other worker holds of one exchange, with the pieces that were last pulled from it.
struct Peer {
  shuffle::PullRequest request;
  shuffle::PullReply reply;

  bool Covers(const Cursor& place) const { return request.from <= place && place < reply.end; }
};

class StoreExchangeIo final : public ExchangeIo {
 public:
  StoreExchangeIo(ShuffleStore& store, const Plan& plan, std::string run, uint64_t attempt,
                  std::map<ExchangeId, std::vector<Producer>> producers, AskPeer ask)
      : store_(store),
        plan_(plan),
        run_(std::move(run)),
        attempt_(attempt),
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

  void Pull(Peer& peer, const Producer& producer, const Cursor& from) {
    peer.request.from = from;
    peer.reply = {};
    peer.request.bytes = std::min(kHeldBytes / peers_.size(), shuffle::kMaxReplyBytes);
    shuffle::PullReply reply;
    try {
      reply = Decode<shuffle::PullReply>(ask_(producer.address, Encode(peer.request)));
    } catch (const Error& error) {
      throw InputLost(error.what(), producer.attempt);
    }
    if (!reply.problem.empty()) throw InputLost(reply.problem, reply.lost_attempt.value_or(producer.attempt));
    peer.reply = std::move(reply);
  }

  ShuffleStore& store_;
  const Plan& plan_;
  std::string run_;
  uint64_t attempt_;
  std::map<ExchangeId, std::vector<Producer>> producers_;
  AskPeer ask_;
  std::map<std::pair<ExchangeId, std::string>, Peer> peers_;
};

}  // namespace

std::unique_ptr<ExchangeIo> OpenExchangeIo(ShuffleStore& store, const Plan& plan, std::string run, uint64_t attempt,
                                           std::map<ExchangeId, std::vector<Producer>> producers, AskPeer ask) {
  return std::make_unique<StoreExchangeIo>(store, plan, std::move(run), attempt, std::move(producers), std::move(ask));
}

}  // namespace sluice
