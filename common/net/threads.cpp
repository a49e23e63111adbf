#include "common/net/threads.h"

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace sluice {

struct ThreadPool::State {
  void Serve() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return ending || !queue.empty(); });
      if (queue.empty()) return;
      std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      work();
      work = nullptr;
      lock.lock();
      --unfinished;
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> queue;
  std::vector<std::thread> threads;
  size_t unfinished = 0;
  bool ending = false;
};

ThreadPool::ThreadPool() : state_(std::make_unique<State>()) {}

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->ending = true;
  }
  state_->changed.notify_all();
  for (std::thread& thread : state_->threads) thread.join();
}

void ThreadPool::Run(std::function<void()> work) {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->queue.push_back(std::move(work));
    if (++state_->unfinished > state_->threads.size()) state_->threads.emplace_back(&State::Serve, state_.get());
  }
  state_->changed.notify_one();
}

bool RunWithin(double seconds, std::function<void()> work) {
  std::packaged_task<void()> task(std::move(work));
  const std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  return done.wait_for(std::chrono::duration<double>(seconds)) == std::future_status::ready;
}

struct Mailbox::State {
  std::mutex mutex;
  std::vector<std::function<void()>> calls;
  Bell bell;
};

Mailbox::Mailbox() : state_(std::make_unique<State>()) {}

Mailbox::~Mailbox() = default;

void Mailbox::Post(std::function<void()> call) {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->calls.push_back(std::move(call));
  }
  state_->bell.Ring();
}

void Mailbox::Deliver() {
  if (!state_->bell.Take()) return;
  std::vector<std::function<void()>> calls;
  {
    const std::scoped_lock lock(state_->mutex);
    calls.swap(state_->calls);
  }
  for (const std::function<void()>& call : calls) call();
}

const Bell& Mailbox::bell() const { return state_->bell; }

}  // namespace sluice
