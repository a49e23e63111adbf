#include "common/connector/file/spool.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "common/connector/file/output.h"
#include "common/io/local_files.h"
#include "common/io/sequential_file.h"

namespace sluice::files {
namespace {

constexpr size_t kChunkBytes = 1 << 20;
constexpr int64_t kMaxHeldBytes = 128 << 20;
// Other processes cannot say when they finish a fragment, so the spool looks this often...
constexpr std::chrono::milliseconds kLookInterval{1};
// ...and this many times after its own last attempt, before it gives what still waits files of their own.
constexpr int kLastLooks = 250;
constexpr std::chrono::seconds kSealPatience{2};
constexpr std::chrono::microseconds kSealInterval{100};

std::string IndexPath(const std::string& folder) { return JoinPath(folder, "spool-index"); }
std::string SealPath(const std::string& folder) { return JoinPath(folder, "spool-sealed"); }

struct IndexRecord {
  uint64_t id = 0;
  int64_t offset = 0;
};

// Where a fragment's rows start in the target.
struct Place {
  uint32_t stage = 0;
  int64_t unit = 0;

  auto operator<=>(const Place&) const = default;
};

// A finished fragment that has a part file, unless it is empty.
struct Notice {
  uint64_t id = 0;
  int64_t end_unit = 0;
  int64_t size = 0;
};

std::string NoticePath(const std::string& folder, Place place) {
  return JoinPath(folder, Format("from-{}-{}", place.stage, place.unit));
}

// A symbolic link appears whole or not at all. Without it the fragment is merely copied later.
void PostNotice(const std::string& folder, Place place, const Notice& notice) {
  const std::string text = Format("{} {} {}", notice.id, notice.end_unit, notice.size);
  std::ignore = symlink(text.c_str(), NoticePath(folder, place).c_str());
}

std::optional<Notice> ReadNotice(const std::string& folder, Place place) {
  std::array<char, 64> text{};
  if (readlink(NoticePath(folder, place).c_str(), text.data(), text.size() - 1) <= 0) return std::nullopt;
  const std::vector<std::string_view> words = absl::StrSplit(text.data(), ' ');
  Notice notice;
  const bool valid = words.size() == 3 && absl::SimpleAtoi(words[0], &notice.id) &&
                     absl::SimpleAtoi(words[1], &notice.end_unit) && absl::SimpleAtoi(words[2], &notice.size);
  return valid ? std::optional(notice) : std::nullopt;
}

// Made with its first byte.
class PartFile {
 public:
  PartFile(const std::string& folder, uint64_t id) : path_(JoinPath(folder, PartName(id))) {}

  void Write(std::string_view bytes) {
    if (bytes.empty()) return;
    if (!file_) file_ = Descriptor::Open(path_, O_WRONLY | O_CREAT | O_EXCL);
    file_.WriteAt(size_, bytes);
    size_ += std::ssize(bytes);
  }
  void Write(const std::deque<Buffer>& chunks) {
    for (const Buffer& chunk : chunks) Write({chunk.data(), chunk.size()});
  }

  // Returns the size. A network file system reports a full disk only when a descriptor is closed.
  int64_t Close() {
    if (file_ && close(dup(file_.number())) != 0) ThrowErrno(ErrorKind::kTransient, "write", path_);
    file_ = {};
    return size_;
  }

 private:
  std::string path_;
  Descriptor file_;
  int64_t size_ = 0;
};

// Nothing if the lock is taken.
Descriptor TryLockSpool(const std::string& folder, int flags) {
  Descriptor file(open(SpoolPath(folder).c_str(), O_RDWR | O_CLOEXEC | flags, 0666), SpoolPath(folder));
  return file && flock(file.number(), LOCK_EX | LOCK_NB) == 0 ? std::move(file) : Descriptor();
}

// The spool file and its index, while attempts are open. The lock on the file keeps Assemble from changing it.
class SpoolFile : public ByteSink {
 public:
  SpoolFile(Descriptor locked, const std::string& folder, int64_t size, std::string_view prefix)
      : file_(std::move(locked), size, Lifetime::kLasting),
        index_(Descriptor::Open(IndexPath(folder), O_WRONLY | O_CREAT | O_APPEND)),
        prefix_(prefix) {}

  void Write(std::string_view bytes) override {
    if (!fragment_offset_) {
      file_.Write(prefix_);
      fragment_offset_ = file_.size();
    }
    file_.Write(bytes);
  }

  void EndFragment(uint64_t id, std::string_view separator) {
    if (!fragment_offset_) return;
    file_.Flush();
    const IndexRecord record{id, *fragment_offset_};
    index_.WriteAt(0, {reinterpret_cast<const char*>(&record), sizeof(record)});
    fragment_offset_.reset();
    prefix_ = separator;
  }

  int64_t size() const { return file_.size(); }

 private:
  SequentialFile file_;
  Descriptor index_;
  std::string_view prefix_;  // What goes before the next fragment.
  std::optional<int64_t> fragment_offset_;
};

class ChainedSpool : public Spool {
 public:
  ChainedSpool(std::string folder, std::string header, std::string separator)
      : folder_(std::move(folder)), header_(std::move(header)), separator_(std::move(separator)) {}

  ~ChainedSpool() override {
    Lock lock(mutex_);
    chain_ = Chain::kEnded;
    lock.unlock();
    if (thread_.joinable()) thread_.join();
  }

  std::unique_ptr<OutputFile> Open(uint64_t id, const WriteContext& context) override;

 private:
  class Sink;
  using Lock = std::unique_lock<std::mutex>;

  enum class Chain : uint8_t {
    kUnclaimed,  // No attempt has started at unit 0 yet.
    kGrowing,
    kEnded,  // No further fragment will be started in the spool file by this process.
  };

  // A fragment whose bytes pass through memory.
  struct Entry {
    uint64_t id = 0;
    Place place;
    std::optional<int64_t> end_unit;  // Once its attempt has finished.
    std::deque<Buffer> chunks;
  };
  using EntryPtr = std::shared_ptr<Entry>;

  // What the attempts' threads do.
  EntryPtr Enter(uint64_t id, Place place, MemoryBudget& memory);
  bool TryHold(const EntryPtr& entry, Buffer chunk, std::deque<Buffer>& refused);
  void Leave(Place place, const EntryPtr& entry, std::optional<int64_t> end_unit);
  void TakeSpoolFile(Place place);

  // What the background thread does. Each step returns whether it found work, which it does without the lock.
  void Run();
  void WorkOff(Lock& lock);
  bool TryAdvanceHead(Lock& lock);
  bool TryTakeInPart(Lock& lock);
  bool TrySetAside(Lock& lock);

  void Forget(EntryPtr entry);
  void Release(size_t chunks);

  const std::string folder_;
  const std::string header_;
  const std::string separator_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Chain chain_ = Chain::kUnclaimed;
  Place next_;              // What the spool file needs next.
  int64_t spool_size_ = 0;  // While it is closed.
  std::set<Place> seen_;

  // These last from the first attempt's start until none is open, and the background thread has ended.
  std::multiset<Place> open_;
  std::list<EntryPtr> entries_;
  EntryPtr head_;  // The entry that is being added to the spool file.
  std::optional<SpoolFile> file_;
  int64_t held_bytes_ = 0;
  std::optional<Reservation> held_;  // Only while an attempt is open, since the budget may end with the last.
  int64_t held_limit_bytes_ = 0;
  std::string fault_;
  bool busy_ = false;  // Whether the background thread has work, or is yet to look for some.
  bool is_running_ = false;
  int idle_looks_ = 0;  // Since there was work or an open attempt.
  std::thread thread_;
};

class ChainedSpool::Sink : public OutputFile {
 public:
  Sink(ChainedSpool& spool, uint64_t id, const WriteContext& context)
      : spool_(spool),
        id_(id),
        range_(context.range),
        place_{context.stage, range_.range().begin},
        part_(spool.folder_, id),
        entry_(spool.Enter(id, place_, context.memory)) {}

  ~Sink() override {
    if (!closed_) spool_.Leave(place_, entry_, std::nullopt);
  }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (!entry_ && filled_ == 0 && bytes.size() >= kChunkBytes / 16) return part_.Write(bytes);
      if (!chunk_) chunk_ = Buffer(kChunkBytes);
      const size_t count = std::min(bytes.size(), kChunkBytes - filled_);
      std::memcpy(chunk_.data() + filled_, bytes.data(), count);
      filled_ += count;
      bytes.remove_prefix(count);
      if (filled_ == kChunkBytes) PassOn();
    }
  }

  void Close() override {
    if (filled_ > 0) PassOn();
    const int64_t end_unit = range_.range().end;
    if (!entry_) PostNotice(spool_.folder_, place_, {id_, end_unit, part_.Close()});
    closed_ = true;
    spool_.Leave(place_, entry_, end_unit);
  }

 private:
  void PassOn() {
    const Buffer chunk = std::exchange(chunk_, {}).Slice(0, std::exchange(filled_, 0));
    std::deque<Buffer> refused;
    if (entry_ && spool_.TryHold(entry_, chunk, refused)) return;
    entry_ = nullptr;
    refused.push_back(chunk);
    part_.Write(refused);
  }

  ChainedSpool& spool_;
  uint64_t id_;
  const RangeTracker& range_;
  Place place_;
  PartFile part_;
  EntryPtr entry_;  // Null once the bytes go to the part file.
  Buffer chunk_;
  size_t filled_ = 0;
  bool closed_ = false;
};

std::unique_ptr<OutputFile> ChainedSpool::Open(uint64_t id, const WriteContext& context) {
  return std::make_unique<Sink>(*this, id, context);
}

ChainedSpool::EntryPtr ChainedSpool::Enter(uint64_t id, Place place, MemoryBudget& memory) {
  Lock lock(mutex_);
  // A range that runs again must not wait in memory once more, perhaps behind the same attempt that hangs.
  if (!seen_.insert(place).second) chain_ = Chain::kEnded;
  if (!file_ && chain_ != Chain::kEnded) TakeSpoolFile(place);
  if (chain_ != Chain::kEnded && !std::exchange(is_running_, true)) {
    if (thread_.joinable()) thread_.join();
    thread_ = std::thread([this] { Run(); });
  }
  if (open_.empty()) held_.emplace(memory).Resize(held_bytes_);
  held_limit_bytes_ = std::min(kMaxHeldBytes, memory.limit_bytes() / 4);
  open_.insert(place);
  busy_ = true;
  changed_.notify_all();
  if (chain_ == Chain::kEnded || (chain_ == Chain::kGrowing && place.stage != next_.stage)) return nullptr;
  return entries_.emplace_back(std::make_shared<Entry>(id, place));
}

void ChainedSpool::TakeSpoolFile(Place place) {
  const bool creates = chain_ == Chain::kUnclaimed;
  if (creates && place.unit != 0) {
    if (Exists(SpoolPath(folder_))) chain_ = Chain::kEnded;
    return;
  }
  chain_ = Chain::kEnded;
  Descriptor locked = TryLockSpool(folder_, creates ? O_CREAT | O_EXCL : 0);
  if (!locked || Exists(SealPath(folder_))) return;
  file_.emplace(std::move(locked), folder_, spool_size_, spool_size_ == 0 ? header_ : separator_);
  chain_ = Chain::kGrowing;
  if (creates) next_ = place;
}

// If the chunk is refused, the entry is dropped and `refused` gets the chunks that it held.
bool ChainedSpool::TryHold(const EntryPtr& entry, Buffer chunk, std::deque<Buffer>& refused) {
  Lock lock(mutex_);
  bool has_room = false;
  // Waiting for the disk is cheaper than writing the bytes twice, but waiting for another attempt is not.
  changed_.wait(lock, [&] {
    const int64_t wanted = held_bytes_ + static_cast<int64_t>(kChunkBytes);
    has_room = wanted <= held_limit_bytes_ && held_->TryResize(wanted);
    if (!has_room && !busy_ && entry == head_) {
      held_->Resize(wanted);
      has_room = true;
    }
    if (has_room) held_bytes_ = wanted;
    return has_room || !busy_;
  });
  if (!fault_.empty()) Throw(ErrorKind::kTransient, "{}", fault_);
  if (has_room) {
    entry->chunks.push_back(std::move(chunk));
    busy_ = busy_ || entry == head_;
    if (entry == head_) changed_.notify_all();
  } else {
    refused = entry->chunks;
    Forget(entry);
  }
  return has_room;
}

// Without `end_unit` the attempt has failed.
void ChainedSpool::Leave(Place place, const EntryPtr& entry, std::optional<int64_t> end_unit) {
  Lock lock(mutex_);
  open_.erase(open_.find(place));
  if (open_.empty()) held_.reset();
  if (entry) entry->end_unit = end_unit;
  if (entry && !end_unit) Forget(entry);
  if (!end_unit) chain_ = Chain::kEnded;
  busy_ = true;
  changed_.notify_all();
  // Assemble waits for whoever has the spool file, so there the attempt need not.
  changed_.wait(lock, [&] { return file_ || !open_.empty() || entries_.empty(); });
  if (entry && end_unit && !fault_.empty()) Throw(ErrorKind::kTransient, "{}", fault_);
}

void ChainedSpool::Release(size_t chunks) {
  held_bytes_ -= static_cast<int64_t>(chunks * kChunkBytes);
  if (held_) held_->Resize(held_bytes_);
}

void ChainedSpool::Forget(EntryPtr entry) {
  Release(entry->chunks.size());
  entry->chunks.clear();
  entries_.remove(entry);
  if (entry == head_) head_ = nullptr;
}

void ChainedSpool::Run() {
  Lock lock(mutex_);
  for (WorkOff(lock); !open_.empty() || !entries_.empty(); WorkOff(lock)) {
    const auto has_work = [this] { return busy_; };
    if (head_ || chain_ != Chain::kGrowing) {
      changed_.wait(lock, has_work);
    } else {
      changed_.wait_for(lock, kLookInterval, has_work);
    }
    idle_looks_ = open_.empty() ? idle_looks_ + 1 : 0;
  }
  if (file_) spool_size_ = file_->size();
  file_.reset();
  is_running_ = false;
}

void ChainedSpool::WorkOff(Lock& lock) {
  try {
    busy_ = true;
    while (fault_.empty() && (TryAdvanceHead(lock) || TryTakeInPart(lock) || TrySetAside(lock))) changed_.notify_all();
  } catch (const std::exception& error) {
    // Open attempts fail with this. Assemble finds out about those that had finished, and they run again.
    if (!lock) lock.lock();
    fault_ = error.what();
    chain_ = Chain::kEnded;
    while (!entries_.empty()) Forget(entries_.front());
  }
  busy_ = false;
  changed_.notify_all();
}

bool ChainedSpool::TryAdvanceHead(Lock& lock) {
  if (!head_ && chain_ == Chain::kGrowing) {
    const auto found = std::ranges::find(entries_, next_, &Entry::place);
    if (found != entries_.end()) head_ = *found;
  }
  const EntryPtr head = head_;
  if (!head || (head->chunks.empty() && !head->end_unit)) return false;
  if (head->chunks.empty()) {
    lock.unlock();
    file_->EndFragment(head->id, separator_);
    lock.lock();
    next_.unit = *head->end_unit;
    Forget(head);
    return true;
  }
  const Buffer chunk = std::move(head->chunks.front());
  head->chunks.pop_front();
  lock.unlock();
  file_->Write({chunk.data(), chunk.size()});
  lock.lock();
  Release(1);
  return true;
}

bool ChainedSpool::TryTakeInPart(Lock& lock) {
  const std::optional<Notice> notice = !head_ && chain_ == Chain::kGrowing ? ReadNotice(folder_, next_) : std::nullopt;
  if (!notice || notice->end_unit <= next_.unit) return false;
  if (notice->size > 0) {
    lock.unlock();
    const FileEntry part{JoinPath(folder_, PartName(notice->id)), notice->size};
    CopyBytes(*LocalStore()->Open(part), 0, part.size, *file_);
    file_->EndFragment(notice->id, separator_);
    LocalStore()->RemoveFile(part.path);
    lock.lock();
  }
  next_.unit = notice->end_unit;
  return true;
}

// A finished fragment waits in memory for an earlier attempt of this process, and for a while for those of others.
bool ChainedSpool::TrySetAside(Lock& lock) {
  const auto found = std::ranges::find_if(entries_, [this](const EntryPtr& entry) {
    if (!entry->end_unit || entry == head_) return false;
    const auto earlier = open_.lower_bound({entry->place.stage, 0});
    const bool is_ahead = entry->place.stage == next_.stage && entry->place > next_;
    if (chain_ == Chain::kGrowing && is_ahead && idle_looks_ < kLastLooks) return false;
    return chain_ == Chain::kEnded || earlier == open_.end() || *earlier >= entry->place;
  });
  if (found == entries_.end()) return false;
  const EntryPtr entry = *found;  // NOLINT(performance-unnecessary-copy-initialization): the list changes unlocked.
  lock.unlock();
  PartFile part(folder_, entry->id);
  part.Write(entry->chunks);
  PostNotice(folder_, entry->place, {entry->id, *entry->end_unit, part.Close()});
  lock.lock();
  Forget(entry);
  return true;
}

}  // namespace

std::shared_ptr<Spool> Spool::Of(const std::string& folder, const std::string& header, const std::string& separator) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Spool>> spools;
  const std::scoped_lock lock(mutex);
  std::erase_if(spools, [](const auto& known) { return known.second.expired(); });
  std::shared_ptr<Spool> spool = spools[folder].lock();
  if (!spool) spools[folder] = spool = std::make_shared<ChainedSpool>(folder, header, separator);
  return spool;
}

std::string SpoolPath(const std::string& folder) { return JoinPath(folder, "spool"); }

std::map<uint64_t, int64_t> ReadSpoolIndex(const std::string& folder) {
  const std::optional<FileEntry> entry = LocalStore()->Find(IndexPath(folder));
  if (!entry) return {};
  std::vector<IndexRecord> records(entry->size / sizeof(IndexRecord));
  Descriptor::Open(entry->path, O_RDONLY)
      .ReadAt(0, reinterpret_cast<char*>(records.data()), records.size() * sizeof(IndexRecord));
  std::map<uint64_t, int64_t> offsets;
  for (const IndexRecord& record : records) offsets[record.id] = record.offset;
  return offsets;
}

Descriptor TrySealSpool(const std::string& folder) {
  std::optional<FileEntry> last_seen;
  std::chrono::steady_clock::time_point deadline;
  while (std::optional<FileEntry> seen = LocalStore()->Find(SpoolPath(folder))) {
    if (Descriptor file = TryLockSpool(folder, 0)) {
      Touch(SealPath(folder));
      return file;
    }
    const auto now = std::chrono::steady_clock::now();
    if (!last_seen || last_seen->size != seen->size) deadline = now + kSealPatience;
    if (now > deadline) break;
    last_seen = std::move(seen);
    std::this_thread::sleep_for(kSealInterval);
  }
  return {};
}

}  // namespace sluice::files
