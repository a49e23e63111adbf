#include <fcntl.h>
#include <unistd.h>

#include "common/base/codec.h"
#include "common/data/serialize.h"
#include "worker/shuffle/store_state.h"

namespace sluice {
namespace {

using shuffle::Cursor;
using shuffle::Output;
using shuffle::OutputKey;

// Outputs cannot be spilled once they are finished, so they leave most of the budget to the operators that read them.
constexpr double kMemoryShare = 0.35;

class OutputWriter final : public ExchangeWriter {
 public:
  OutputWriter(ShuffleStore::State& store, OutputKey key, uint32_t buckets)
      : store_(store), key_(std::move(key)), output_(std::make_shared<Output>(store, buckets)), sizes_(buckets) {}

  void Add(uint32_t bucket, Batch batch) override {
    if (batch.rows == 0) return;
    const auto bytes = static_cast<int64_t>(batch.bytes());
    sizes_[bucket] += std::max<int64_t>(bytes, 1);
    if (TryHold(bytes)) {
      output_->buckets[bucket].emplace_back(std::move(batch));
      return;
    }
    if (!file_) {
      output_->path = Format("{}/shuffle-{}-{}", store_.scratch_folder, std::get<0>(key_), ++store_.files_made);
      file_ = Descriptor::Open(output_->path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    }
    const Buffer encoded = SerializeBatch(batch);
    const Extent extent = file_.WriteChecked(file_end_, {encoded.data(), encoded.size()});
    file_end_ = extent.end();
    output_->buckets[bucket].emplace_back(extent);
  }

  std::vector<int64_t> Finish() override {
    file_ = {};
    const std::scoped_lock lock(store_.mutex);
    store_.outputs[key_] = std::move(output_);
    return std::move(sizes_);
  }

  int64_t disk_bytes() const override { return file_end_; }

 private:
  bool TryHold(int64_t bytes) {
    const double most = kMemoryShare * static_cast<double>(store_.memory.limit_bytes());
    if (static_cast<double>(store_.held_bytes + bytes) > most) return false;
    if (!output_->memory.TryResize(output_->memory.bytes() + bytes)) return false;
    store_.held_bytes += bytes;
    return true;
  }

  ShuffleStore::State& store_;
  OutputKey key_;
  std::shared_ptr<Output> output_;
  std::vector<int64_t> sizes_;
  Descriptor file_;
  int64_t file_end_ = 0;
};

std::string EncodePiece(const Output& output, const Output::Piece& piece, uint64_t attempt) {
  const auto* batch = std::get_if<Batch>(&piece);
  const Buffer bytes = batch != nullptr ? SerializeBatch(*batch) : output.ReadPiece(std::get<Extent>(piece), attempt);
  return {bytes.data(), bytes.size()};
}

shuffle::PullReply Pull(ShuffleStore::State& store, const shuffle::PullRequest& request) {
  std::vector<std::shared_ptr<const Output>> outputs;
  for (const uint64_t attempt : request.attempts)
    outputs.push_back(store.Find({request.run, request.exchange, attempt}));
  const size_t buckets = outputs.empty() ? 0 : std::min<size_t>(outputs.front()->buckets.size(), request.end_bucket);
  shuffle::PullReply reply;
  size_t bytes = 0;
  Cursor& at = reply.end = request.from;
  while (at.bucket < buckets && bytes <= std::min(request.bytes, shuffle::kMaxReplyBytes)) {
    if (at.producer >= outputs.size()) {
      at = {at.bucket + 1, 0, 0};
    } else if (const auto& pieces = outputs[at.producer]->buckets.at(at.bucket); at.piece >= pieces.size()) {
      at = {at.bucket, at.producer + 1, 0};
    } else {
      bytes += (reply.pieces[at] = EncodePiece(*outputs[at.producer], pieces[at.piece], request.attempts[at.producer]))
                   .size();
      ++at.piece;
    }
  }
  return reply;
}

template <typename Matches>
void Drop(ShuffleStore::State& store, const std::string& run, Matches matches) {
  // Freeing memory and files takes a while, so it happens after the lock is released.
  std::vector<std::shared_ptr<const Output>> dropped;
  const std::scoped_lock lock(store.mutex);
  for (auto it = store.outputs.lower_bound({run, 0, 0}); it != store.outputs.end() && std::get<0>(it->first) == run;) {
    if (matches(std::get<1>(it->first), std::get<2>(it->first))) {
      dropped.push_back(std::move(it->second));
      it = store.outputs.erase(it);
    } else {
      ++it;
    }
  }
}

}  // namespace

Output::Output(ShuffleStore::State& store, uint32_t bucket_count)
    : store(store), buckets(bucket_count), memory(store.memory) {}

Output::~Output() {
  store.held_bytes -= memory.bytes();
  if (!path.empty()) unlink(path.c_str());
}

Buffer Output::ReadPiece(const Extent& extent, uint64_t attempt) const {
  Buffer bytes(static_cast<size_t>(extent.size));
  try {
    // Opened for each piece, since a job may have more outputs than the process has descriptors.
    Descriptor::Open(path, O_RDONLY).ReadChecked(extent, bytes.data());
  } catch (const Error& error) {
    throw InputLost(error.what(), attempt);
  }
  return bytes;
}

std::shared_ptr<const Output> ShuffleStore::State::Find(const OutputKey& key) {
  const std::scoped_lock lock(mutex);
  const auto found = outputs.find(key);
  const uint64_t attempt = std::get<2>(key);
  if (found == outputs.end()) throw InputLost(Format("the output of attempt {} is gone", attempt), attempt);
  return found->second;
}

ShuffleStore::ShuffleStore(MemoryBudget& memory, std::string scratch_folder)
    : state_(std::make_unique<State>(memory, std::move(scratch_folder))) {}

ShuffleStore::~ShuffleStore() = default;

std::unique_ptr<ExchangeWriter> ShuffleStore::OpenWriter(const std::string& run, uint64_t attempt, ExchangeId exchange,
                                                         uint32_t buckets) {
  return std::make_unique<OutputWriter>(*state_, OutputKey(run, exchange, attempt), buckets);
}

std::string ShuffleStore::Serve(std::string_view request) {
  try {
    return Encode(Pull(*state_, Decode<shuffle::PullRequest>(request)));
  } catch (const InputLost& lost) {
    return Encode(shuffle::PullReply{.lost_attempt = lost.attempt(), .problem = lost.what()});
  } catch (const std::exception& error) {
    return Encode(shuffle::PullReply{.problem = error.what()});
  }
}

void ShuffleStore::DropAttempt(const std::string& run, uint64_t attempt) {
  Drop(*state_, run, [&](ExchangeId /*exchange*/, uint64_t producer) { return producer == attempt; });
}

void ShuffleStore::DropExchange(const std::string& run, ExchangeId exchange) {
  Drop(*state_, run, [&](ExchangeId written, uint64_t /*attempt*/) { return written == exchange; });
}

void ShuffleStore::DropRun(const std::string& run) {
  Drop(*state_, run, [](ExchangeId /*exchange*/, uint64_t /*attempt*/) { return true; });
}

}  // namespace sluice
