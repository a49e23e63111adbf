// How a service keeps slow work off its loop, and gets the outcome back.
#pragma once

#include <functional>
#include <memory>

#include "common/net/system.h"

namespace sluice {

// Thread-safe. Work never waits for other work: a thread is added when none is free. Work must not throw.
class ThreadPool {
 public:
  ThreadPool();
  // Waits for all the work.
  ~ThreadPool();

  void Run(std::function<void()> work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Waits for the work, but leaves it behind once the time is up. For ending things that may hang. Says whether it ended.
bool RunWithin(double seconds, std::function<void()> work);

// Thread-safe. Calls that other threads leave for a loop, which waits on the bell.
class Mailbox {
 public:
  Mailbox();
  ~Mailbox();

  void Post(std::function<void()> call);
  // Makes the calls, in order.
  void Deliver();
  const Bell& bell() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
