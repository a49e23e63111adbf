#include "master/store/store.h"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>
#include <utility>

#include "common/base/error.h"
#include "common/io/local_files.h"
#include "common/net/file_lock.h"
#include "common/net/system.h"
#include "master/store/vault.h"

namespace sluice {
namespace {

const std::string kVersionKey = "version";
const std::string kVersion = "1";
const std::string kProofKey = "proof";  // Its value is sealed, so it tells whether the key file is this store's.

constexpr std::string_view kMasterLock = "master";  // Held by a master, or shared by embedded runs.
constexpr std::string_view kTurnLock = "store";     // Held by whoever has RocksDB open.
constexpr std::string_view kQueueLock = "queue";    // Shared by those who wait for their turn.
constexpr double kTurnPatienceSeconds = 60;
// An idle store closes after the first if another waits. Otherwise it spares a short job the second opening.
constexpr double kLeastIdleSeconds = 0.03;
constexpr double kMostIdleSeconds = 0.5;

// RocksDB's own log would cost a file, and a few milliseconds, at each opening.
struct NoLog : rocksdb::Logger {
  NoLog() : rocksdb::Logger(rocksdb::NUM_INFO_LOG_LEVELS) {}
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options SmallStoreOptions() {
  rocksdb::Options options;
  options.info_log = std::make_shared<NoLog>();
  // The default would open a damaged log anyway, without the records after the damage.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.max_file_opening_threads = 1;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.allow_fallocate = false;
  options.write_identity_file = false;
  options.write_buffer_size = size_t{4} << 20;
  options.memtable_max_range_deletions = 200;
  // Each opening adds a small file. These are merged among themselves, without rewriting the large one.
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.level0_file_num_compaction_trigger = 8;
  // The default of 32 MB fills, over thousands of jobs, with blocks of files that have since been merged.
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(size_t{2} << 20, 0);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  return options;
}

// The first key after all those that start with `prefix`, which is text.
std::string After(std::string_view prefix) { return std::string(prefix) + '\xff'; }

}  // namespace

struct Store::State {
  explicit State(const std::string& state_folder)
      : path(state_folder + "/store"),
        locks(state_folder + "/locks"),
        vault(state_folder),
        is_blank(!Exists(path + "/CURRENT")) {}

  void Check(const rocksdb::Status& status) const {
    if (status.ok()) return;
    Throw(ErrorKind::kFailed, "cannot use the store in {}: {}{}", path, status.ToString(),
          status.IsCorruption() ? "; restore it from a backup, or move it away to start with an empty one" : "");
  }

  void AwaitTurn() const {
    const double deadline = SteadySeconds() + kTurnPatienceSeconds;
    while (!locks.TryLock(kTurnLock)) {
      if (SteadySeconds() > deadline) {
        locks.Unlock(kQueueLock);
        Throw(ErrorKind::kFailed, "another sluice process keeps {} open; let it go on, or use another --state", path);
      }
      locks.TryLock(kQueueLock, true);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    locks.Unlock(kQueueLock);
  }

  // A store gets its version before anything else, so a folder with data but no CURRENT has lost it.
  void RefuseHeadless() const {
    if (Exists(path + "/CURRENT")) return;
    std::vector<std::string> names;
    if (!rocksdb::Env::Default()->GetChildren(path, &names).ok()) return;
    for (const std::string& name : names) {
      if (name.ends_with(".sst") || name.ends_with(".log")) Check(rocksdb::Status::Corruption("CURRENT is missing"));
    }
  }

  // A store whose key is lost must not get a new one.
  void LoadKey(rocksdb::DB& opened) {
    std::string proof;
    const rocksdb::Status status = opened.Get({}, kProofKey, &proof);
    if (status.IsNotFound()) {
      vault.MakeKey();
      Check(opened.Put({}, kProofKey, vault.Seal(kProofKey, "")));
    } else {
      Check(status);
      vault.Open(kProofKey, proof);
    }
  }

  std::unique_ptr<rocksdb::DB> OpenChecked() {
    MakePrivateFolder(path);
    RefuseHeadless();
    rocksdb::Options options = SmallStoreOptions();
    options.create_if_missing = true;
    std::unique_ptr<rocksdb::DB> opened;
    Check(rocksdb::DB::Open(options, path, &opened));
    std::string version = kVersion;
    const rocksdb::Status status = opened->Get({}, kVersionKey, &version);
    Check(status.IsNotFound() ? opened->Put({}, kVersionKey, kVersion) : status);
    if (status.ok() && version != kVersion) {
      Throw(ErrorKind::kFailed, "the store in {} has version {}, from a newer sluice; this one reads version {}", path,
            version, kVersion);
    }
    LoadKey(*opened);
    return opened;
  }

  // These two need the mutex.
  rocksdb::DB& Open() {
    if (!database) {
      AwaitTurn();
      try {
        database = OpenChecked();
      } catch (const Error&) {
        locks.Unlock(kTurnLock);
        throw;
      }
    }
    used_at = SteadySeconds();
    changed.notify_one();
    return *database;
  }

  void Close() {
    if (!database) return;
    // Short runs would otherwise cut every compaction short, and files would pile up.
    database->WaitForCompact({}).PermitUncheckedError();
    database.reset();
    locks.Unlock(kTurnLock);
  }

  void TakeTurns() {
    std::unique_lock lock(mutex);
    while (!ending) {
      const double idle_seconds = SteadySeconds() - used_at;
      if (std::exchange(is_wanted, false)) {
        try {
          Open();
        } catch (const Error&) {
          continue;  // The next call meets the same fault, and reports it.
        }
      } else if (!database) {
        changed.wait(lock);
      } else if (idle_seconds < (locks.IsHeldByOther(kQueueLock) ? kLeastIdleSeconds : kMostIdleSeconds)) {
        changed.wait_for(lock, std::chrono::duration<double>(kLeastIdleSeconds));
      } else {
        Close();
      }
    }
  }

  const std::string path;
  const FileLocks locks;
  Vault vault;
  std::atomic<bool> is_blank;  // It did not exist, and this process has not written: Get need not wait for it.

  std::mutex mutex;
  std::condition_variable changed;
  std::unique_ptr<rocksdb::DB> database;
  bool is_wanted = false;
  double used_at = 0;
  bool ending = false;
  std::thread doorkeeper;
};

Store::Store(const std::string& state_folder, Sharing sharing) {
  MakePrivateFolder(state_folder);
  state_ = std::make_unique<State>(state_folder);
  if (!state_->locks.TryLock(kMasterLock, sharing == Sharing::kInTurns)) {
    Throw(ErrorKind::kFailed, "the state folder {} is in use by {}; give this one its own --state", state_folder,
          sharing == Sharing::kInTurns ? "a running master" : "another master or an embedded run");
  }
  if (sharing == Sharing::kExclusive) {
    state_->Open();
    return;
  }
  state_->is_wanted = true;
  state_->doorkeeper = std::thread(&State::TakeTurns, state_.get());
}

Store::~Store() {
  {
    const std::scoped_lock lock(state_->mutex);
    state_->ending = true;
  }
  state_->changed.notify_one();
  if (state_->doorkeeper.joinable()) state_->doorkeeper.join();
  state_->Close();
}

std::optional<std::string> Store::Get(const std::string& key) {
  if (state_->is_blank) return std::nullopt;
  const std::scoped_lock lock(state_->mutex);
  std::string value;
  const rocksdb::Status status = state_->Open().Get({}, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  state_->Check(status);
  return state_->vault.Open(key, std::move(value));
}

std::vector<Record> Store::Scan(std::string_view prefix) {
  std::vector<Record> records;
  const std::scoped_lock lock(state_->mutex);
  const std::unique_ptr<rocksdb::Iterator> cursor(state_->Open().NewIterator({}));
  for (cursor->Seek(prefix); cursor->Valid() && cursor->key().starts_with(prefix); cursor->Next()) {
    const std::string key = cursor->key().ToString();
    records.push_back({key, state_->vault.Open(key, cursor->value().ToString())});
  }
  state_->Check(cursor->status());
  return records;
}

void Store::Write(std::span<const Record> records, Durability durability) {
  if (records.empty()) return;
  const std::scoped_lock lock(state_->mutex);
  state_->is_blank = false;
  rocksdb::DB& database = state_->Open();
  rocksdb::WriteBatch batch;
  for (const Record& record : records) {
    switch (record.change) {
      case Record::Change::kPut:
        state_->Check(batch.Put(record.key, state_->vault.Seal(record.key, record.value)));
        break;
      case Record::Change::kErase:
        state_->Check(batch.Delete(record.key));
        break;
      case Record::Change::kErasePrefix:
        state_->Check(batch.DeleteRange(record.key, After(record.key)));
        break;
    }
  }
  rocksdb::WriteOptions options;
  options.sync = durability == Durability::kSurvivesPowerLoss;
  state_->Check(database.Write(options, &batch));
}

void Store::OpenAhead() {
  const std::scoped_lock lock(state_->mutex);
  state_->is_wanted = true;
  state_->changed.notify_one();
}

}  // namespace sluice
