#include "worker/service/peers.h"

namespace sluice {
namespace {

constexpr double kIdleLineSeconds = 5;
constexpr double kLeastMeasuredBytes = 1e6;

}  // namespace

ShuffleServer::ShuffleServer(Network& network, const Address& address, ShuffleStore& store, const CacheFolder& cache)
    : listener_(network, address), store_(store), cache_(cache), thread_(&ShuffleServer::Serve, this) {}

ShuffleServer::~ShuffleServer() {
  stop_.Ring();
  thread_.join();
}

void ShuffleServer::Serve() {
  while (!stop_.Take()) {
    listener_.Wait(kIdleLineSeconds, {&stop_});
    const auto received = listener_.Receive();
    if (!received) continue;
    const auto& [peer, message] = *received;
    const auto* request = std::get_if<Request>(&message);
    if (request == nullptr || (request->kind != kShuffleRequest && request->kind != kCacheRequest)) {
      listener_.Refuse(peer, "this is a worker's shuffle port, not a master");
      continue;
    }
    std::string answer = request->kind == kShuffleRequest ? store_.Serve(request->body) : cache_.Serve(request->body);
    listener_.Send(peer, Reply{request->id, std::nullopt, std::move(answer)});
  }
}

std::string ShuffleClient::Ask(const std::string& address, std::string_view kind, const std::string& request,
                               double seconds, const std::atomic<bool>& cancelled) {
  std::unique_ptr<Line> line = TakeLine(address);
  const double start = SteadySeconds();
  // Counted in checks rather than by the clock, so that a pause of this process is not blamed on the peer.
  int checks_left = static_cast<int>(seconds / Line::kGiveUpCheckSeconds);
  std::optional<std::string> answer =
      line->Call(kind, request, seconds / 3, [&] { return cancelled || checks_left-- <= 0; });
  if (!answer) Throw(ErrorKind::kTransient, "the worker at {} did not answer in {:g} s", address, seconds);

  const double end = SteadySeconds();
  const std::scoped_lock lock(mutex_);
  fetched_bytes_ += static_cast<double>(answer->size());
  fetch_seconds_ += end - start;
  idle_.emplace(address, Idle{std::move(line), end});
  return std::move(*answer);
}

std::unique_ptr<Line> ShuffleClient::TakeLine(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  if (auto idle = idle_.extract(address)) return std::move(idle.mapped().line);
  return std::make_unique<Line>(network_, Address::Parse(address, 0), public_key_);
}

void ShuffleClient::CloseIdle() {
  const double oldest = SteadySeconds() - kIdleLineSeconds;
  const std::scoped_lock lock(mutex_);
  std::erase_if(idle_, [&](const auto& entry) { return entry.second.since < oldest; });
}

double ShuffleClient::bytes_per_second() const {
  const std::scoped_lock lock(mutex_);
  return fetched_bytes_ < kLeastMeasuredBytes ? 0 : fetched_bytes_ / fetch_seconds_;
}

}  // namespace sluice
