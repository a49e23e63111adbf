#include "common/net/socket.h"

#include <array>
#include <atomic>
#include <cmath>
#include <thread>
#include <vector>
#include <zmq.hpp>

#include "common/log/log.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace sluice {
namespace {

constexpr const char* kInProcessEndpoint = "inproc://master";
constexpr const char* kGateEndpoint = "inproc://zeromq.zap.01";  // Fixed by ZeroMQ's RFC 27.
constexpr int kMostSockets = 16384;
constexpr int kReconnectMilliseconds = 100;
constexpr int kLingerMilliseconds = 500;
// A listener with another key hangs up without a word, as one that is being killed does; but only that does so always.
constexpr int kHangUpsToGiveUp = 20;

// ZeroMQ passes a frame's bytes between threads through queues that the thread sanitizer cannot see.
#ifdef __SANITIZE_THREAD__
void MarkHandedOver(void* bytes) { __tsan_release(bytes); }
void MarkTakenOver(void* bytes) { __tsan_acquire(bytes); }
#else
void MarkHandedOver(void* /*bytes*/) {}
void MarkTakenOver(void* /*bytes*/) {}
#endif

// Sends or receives, whatever signals arrive.
template <typename Call>
auto Uninterrupted(Call call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& problem) {
      if (problem.num() != EINTR) throw;
    }
  }
}

// All the frames of one message; none if none is waiting.
std::vector<zmq::message_t> ReceiveFrames(zmq::socket_t& socket, zmq::recv_flags flags = zmq::recv_flags::dontwait) {
  std::vector<zmq::message_t> frames;
  do {
    zmq::message_t frame;
    if (!Uninterrupted([&] { return socket.recv(frame, flags); })) break;
    MarkTakenOver(frame.data());
    frames.push_back(std::move(frame));
  } while (frames.back().more());
  return frames;
}

void SendFrame(zmq::socket_t& socket, std::string bytes, zmq::send_flags flags = zmq::send_flags::none) {
  auto* owned = new std::string(std::move(bytes));
  const auto release = [](void* data, void* string) {
    MarkTakenOver(data);
    delete static_cast<std::string*>(string);
  };
  zmq::message_t frame(owned->data(), owned->size(), release, owned);
  MarkHandedOver(frame.data());
  Uninterrupted([&] { return socket.send(frame, flags | zmq::send_flags::dontwait); });
}

void Poll(std::vector<zmq_pollitem_t> items, double seconds, std::initializer_list<const Bell*> bells) {
  for (const Bell* bell : bells) {
    if (bell != nullptr) items.push_back({nullptr, bell->descriptor(), ZMQ_POLLIN, 0});
  }
  const auto milliseconds = static_cast<long>(std::ceil(std::clamp(seconds, 0.0, 3600.0) * 1000));
  zmq_poll(items.data(), static_cast<int>(items.size()), milliseconds);  // A signal only ends the wait early.
}

std::string Property(zmq::message_t& frame, const char* name) {
  const char* value = zmq_msg_gets(frame.handle(), name);
  return value == nullptr ? "" : value;
}

}  // namespace

struct Network::State {
  State(int io_threads, int most_sockets) : context(io_threads, most_sockets) {}

  zmq::socket_t Open(zmq::socket_type type) {
    try {
      zmq::socket_t socket(context, type);
      socket.set(zmq::sockopt::linger, 0);
      return socket;
    } catch (const zmq::error_t& problem) {
      Throw(ErrorKind::kTransient, "cannot open a socket: {}", problem.what());
    }
  }

  zmq::socket_t OpenEncrypted(zmq::socket_type type, const Address& address) {
    zmq::socket_t socket = Open(type);
    socket.set(zmq::sockopt::ipv6, address.is_ipv6());
    socket.set(zmq::sockopt::curve_secretkey, key.secret_key);
    // Finds connections whose other end has vanished. Leases do not rely on it.
    socket.set(zmq::sockopt::tcp_keepalive, 1);
    socket.set(zmq::sockopt::tcp_keepalive_idle, 30);
    socket.set(zmq::sockopt::tcp_keepalive_intvl, 5);
    return socket;
  }

  // Answers ZeroMQ's question about each connection. Without this, CURVE admits every key.
  void KeepGate(zmq::socket_t gate) const {
    enum Frame { kVersion, kRequestId, kDomain, kHost, kRoute, kMechanism, kPublicKey };
    try {
      while (true) {
        const std::vector<zmq::message_t> frames = ReceiveFrames(gate, zmq::recv_flags::none);
        std::array<char, 41> public_key{};
        zmq_z85_encode(public_key.data(), frames.at(kPublicKey).data<uint8_t>(), frames.at(kPublicKey).size());
        const bool admitted = admits(public_key.data());
        if (!admitted) LogWarning("refused a connection from {}: its key is unknown", frames[kHost].to_string_view());
        for (const std::string& frame :
             {frames[kVersion].to_string(), frames[kRequestId].to_string(), std::string(admitted ? "200" : "400"),
              std::string(), std::string(public_key.data())}) {
          SendFrame(gate, frame, zmq::send_flags::sndmore);
        }
        SendFrame(gate, "");
      }
    } catch (const zmq::error_t& problem) {
      SLUICE_CHECK(problem.num() == ETERM);
    }
  }

  zmq::context_t context;
  Key key;
  std::function<bool(const std::string&)> admits;
  std::thread gatekeeper;
  std::atomic<uint64_t> monitors = 0;
};

Network::Network() : state_(std::make_unique<State>(0, ZMQ_MAX_SOCKETS_DFLT)) {}

Network::Network(Key key, std::function<bool(const std::string&)> admits)
    : state_(std::make_unique<State>(1, kMostSockets)) {
  state_->key = std::move(key);
  state_->admits = std::move(admits);
  if (!state_->admits) return;
  zmq::socket_t gate = state_->Open(zmq::socket_type::rep);
  gate.bind(kGateEndpoint);
  state_->gatekeeper = std::thread(&State::KeepGate, state_.get(), std::move(gate));
}

Network::~Network() {
  state_->context.shutdown();
  if (state_->gatekeeper.joinable()) state_->gatekeeper.join();
}

struct Listener::State {
  // ZeroMQ drops these connections by itself, so the log is the only trace of them.
  void LogBrokenHandshakes() {
    while (events && !ReceiveFrames(events).empty()) {
      LogWarning("refused a connection to {}: it holds another master's key, or is not sluice", address.ToString());
    }
  }

  zmq::socket_t socket;
  zmq::socket_t events;
  Address address;
};

namespace {

zmq::socket_t Monitor(Network::State& network, zmq::socket_t& socket, int events) {
  const std::string endpoint = Format("inproc://events-{}", ++network.monitors);
  zmq::socket_t reader = network.Open(zmq::socket_type::pair);
  // With a full queue, ZeroMQ's own thread would block.
  reader.set(zmq::sockopt::rcvhwm, 0);
  if (zmq_socket_monitor(socket.handle(), endpoint.c_str(), events) != 0) {
    ThrowErrno(ErrorKind::kTransient, "open", "a socket");
  }
  reader.connect(endpoint);
  return reader;
}

// Before its reader closes, or an event could block ZeroMQ's own thread.
void EndMonitor(zmq::socket_t& socket) { zmq_socket_monitor(socket.handle(), nullptr, 0); }

}  // namespace

Listener::Listener(Network& network) : state_(std::make_unique<State>()) {
  state_->socket = network.state().Open(zmq::socket_type::router);
  state_->socket.bind(kInProcessEndpoint);
}

Listener::Listener(Network& network, const Address& address) : state_(std::make_unique<State>()) {
  SLUICE_CHECK(network.state().gatekeeper.joinable());
  zmq::socket_t& socket = state_->socket = network.state().OpenEncrypted(zmq::socket_type::router, address);
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::zap_domain, "sluice");
  socket.set(zmq::sockopt::maxmsgsize, static_cast<int64_t>(kMostRequestBytes));
  socket.set(zmq::sockopt::backlog, 1024);
  if (zmq_bind(socket.handle(), ("tcp://" + Resolve(address).ToString()).c_str()) != 0) {
    ThrowErrno(ErrorKind::kFailed, "listen on", address.ToString());
  }
  const std::string bound = socket.get(zmq::sockopt::last_endpoint);
  state_->address = {address.host, std::stoi(bound.substr(bound.rfind(':') + 1))};
  state_->events = Monitor(network.state(), socket, ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL);
}

Listener::~Listener() { EndMonitor(state_->socket); }

const Address& Listener::address() const { return state_->address; }

void Listener::Wait(double seconds, std::initializer_list<const Bell*> bells) {
  std::vector<zmq_pollitem_t> items{{state_->socket.handle(), 0, ZMQ_POLLIN, 0}};
  if (state_->events) items.push_back({state_->events.handle(), 0, ZMQ_POLLIN, 0});
  Poll(std::move(items), seconds, bells);
  state_->LogBrokenHandshakes();
}

std::optional<std::pair<Peer, Message>> Listener::Receive() {
  std::vector<zmq::message_t> frames = ReceiveFrames(state_->socket);
  if (frames.empty()) return std::nullopt;
  zmq::message_t& body = frames.back();
  Peer peer{frames.front().to_string(), Property(body, "User-Id"), Property(body, "Peer-Address")};
  try {
    if (frames.size() != 2) Throw(ErrorKind::kFailed, "malformed message of {} frames", frames.size() - 1);
    return std::pair(peer, DecodeMessage(body.to_string_view()));
  } catch (const Error& problem) {
    Refuse(peer, problem.what());
    return std::nullopt;
  }
}

void Listener::Send(const Peer& peer, const Message& message) {
  SendFrame(state_->socket, peer.route, zmq::send_flags::sndmore);
  SendFrame(state_->socket, EncodeMessage(message));
}

void Listener::Refuse(const Peer& peer, const std::string& reason) {
  LogWarning("refused a message from {}: {}", peer.host, reason);
  Send(peer, Refusal{reason});
}

struct Line::State {
  void CheckHandshakes() {
    while (events) {
      const std::vector<zmq::message_t> frames = ReceiveFrames(events);
      if (frames.empty()) return;
      uint16_t event = 0;
      std::memcpy(&event, frames.front().data(), sizeof(event));
      hang_ups = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED ? 0 : hang_ups + 1;
      is_known |= event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
      if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) Throw(ErrorKind::kFailed, "{} does not accept this key", name);
      // Once it has worked, hang-ups may come from a proxy in front of a listener that is restarting.
      if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL || (!is_known && hang_ups >= kHangUpsToGiveUp)) {
        Throw(ErrorKind::kFailed, "{} does not accept this key: it is another master's, or that is not sluice", name);
      }
    }
  }

  zmq::socket_t socket;
  zmq::socket_t events;
  std::string name = "the master";
  int hang_ups = 0;
  bool is_known = false;
  uint64_t requests = 0;
};

Line::Line(Network& network) : state_(std::make_unique<State>()) {
  state_->socket = network.state().Open(zmq::socket_type::dealer);
  state_->socket.connect(kInProcessEndpoint);
}

Line::Line(Network& network, const Address& address, const std::string& listener_public_key)
    : state_(std::make_unique<State>()) {
  state_->name = address.ToString();
  zmq::socket_t& socket = state_->socket = network.state().OpenEncrypted(zmq::socket_type::dealer, address);
  socket.set(zmq::sockopt::curve_publickey, network.state().key.public_key);
  socket.set(zmq::sockopt::curve_serverkey, listener_public_key);
  socket.set(zmq::sockopt::reconnect_ivl, kReconnectMilliseconds);
  // Every message is sent again in a newer form, so few need wait for a listener that is away.
  socket.set(zmq::sockopt::sndhwm, 16);
  state_->events = Monitor(network.state(), socket,
                           ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                               ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL);
  if (zmq_connect(socket.handle(), ("tcp://" + state_->name).c_str()) != 0) {
    ThrowErrno(ErrorKind::kUsage, "connect to", state_->name);
  }
}

Line::~Line() { EndMonitor(state_->socket); }

void Line::Wait(double seconds, std::initializer_list<const Bell*> bells) {
  std::vector<zmq_pollitem_t> items{{state_->socket.handle(), 0, ZMQ_POLLIN, 0}};
  if (state_->events) items.push_back({state_->events.handle(), 0, ZMQ_POLLIN, 0});
  Poll(std::move(items), seconds, bells);
}

std::optional<Message> Line::Receive() {
  state_->CheckHandshakes();
  const std::vector<zmq::message_t> frames = ReceiveFrames(state_->socket);
  if (frames.empty()) return std::nullopt;
  Message message = DecodeMessage(frames.back().to_string_view());
  if (const auto* refusal = std::get_if<Refusal>(&message)) {
    Throw(ErrorKind::kFailed, "{} refused: {}", state_->name, refusal->reason);
  }
  return message;
}

void Line::Send(const Message& message) {
  std::string bytes = EncodeMessage(message);
  // Less a margin for what encryption adds.
  if (state_->events && bytes.size() > kMostRequestBytes - 1024) {
    Throw(ErrorKind::kFailed, "a message of {} bytes is too large for {}: the limit is {}", bytes.size(), state_->name,
          kMostRequestBytes);
  }
  SendFrame(state_->socket, std::move(bytes));
}

void Line::LingerOnClose() { state_->socket.set(zmq::sockopt::linger, kLingerMilliseconds); }

std::optional<std::string> Line::Call(std::string_view kind, std::string body, double resend_seconds,
                                      const std::function<bool()>& gives_up, const Bell* interruption) {
  const uint64_t id = ++state_->requests;
  const Message request = Request{id, std::string(kind), std::move(body)};
  double check_at = SteadySeconds() + kGiveUpCheckSeconds;
  for (double resend_at = 0;;) {
    if (SteadySeconds() >= resend_at) {
      Send(request);
      resend_at = SteadySeconds() + resend_seconds;
    }
    Wait(check_at - SteadySeconds(), {interruption});
    if (interruption != nullptr && interruption->Take()) return std::nullopt;
    while (std::optional<Message> message = Receive()) {
      auto* reply = std::get_if<Reply>(&*message);
      if (reply == nullptr || reply->id != id) continue;
      if (reply->error) throw Error(*reply->error, reply->body);
      return std::move(reply->body);
    }
    if (SteadySeconds() < check_at) continue;
    if (gives_up()) return std::nullopt;
    check_at = SteadySeconds() + kGiveUpCheckSeconds;
  }
}

}  // namespace sluice
