// Sockets that carry Messages, inside a process or over TCP. ZeroMQ stays behind this header.
// Every TCP connection is encrypted, and both ends prove their keys. Sending never blocks, and may lose the message.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>

#include "common/net/address.h"
#include "common/net/keys.h"
#include "common/net/system.h"
#include "common/wire/messages.h"

namespace sluice {

// The largest message that a Listener takes. It drops the connection of a peer that sends more.
inline constexpr size_t kMostRequestBytes = size_t{64} << 20;

// Thread-safe. Outlives its sockets.
class Network {
 public:
  // For sockets inside this process only.
  Network();
  // For TCP. `admits` is asked, from another thread, about each public key that connects to a Listener.
  explicit Network(Key key, std::function<bool(const std::string& public_key)> admits = {});
  ~Network();

  struct State;
  State& state() { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

// Who sent a message.
struct Peer {
  std::string route;
  std::string public_key;  // Empty inside a process.
  std::string host;
};

// For one thread at a time. Takes messages from any number of Lines.
class Listener {
 public:
  // The one listener of a Network inside a process.
  explicit Listener(Network& network);
  Listener(Network& network, const Address& address);
  ~Listener();

  // With the port that it was given.
  const Address& address() const;

  // Until a message has come, a bell has rung, or the time is up.
  void Wait(double seconds, std::initializer_list<const Bell*> bells);
  // Does not wait. A message that cannot be read is logged and refused here.
  std::optional<std::pair<Peer, Message>> Receive();
  void Send(const Peer& peer, const Message& message);
  // Logs the reason, and tells it to the peer.
  void Refuse(const Peer& peer, const std::string& reason);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// For one thread at a time. A connection to one Listener, made again whenever it breaks.
class Line {
 public:
  static constexpr double kGiveUpCheckSeconds = 0.1;

  explicit Line(Network& network);
  Line(Network& network, const Address& address, const std::string& listener_public_key);
  ~Line();

  void Wait(double seconds, std::initializer_list<const Bell*> bells = {});
  // Does not wait. Throws an Error if the listener has refused this side's key or protocol.
  std::optional<Message> Receive();
  void Send(const Message& message);
  // Gives what has been sent a moment to leave, when the Network ends.
  void LingerOnClose();

  // Sends a request, again after each `resend_seconds`, and returns the body of its reply, or throws the Error that it
  // holds. Gives nothing if `interruption` rings first, or `gives_up` says so; that is asked each kGiveUpCheckSeconds.
  std::optional<std::string> Call(std::string_view kind, std::string body, double resend_seconds,
                                  const std::function<bool()>& gives_up, const Bell* interruption = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
