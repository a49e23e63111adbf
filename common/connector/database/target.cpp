// A table as a target. Assemble does the whole merge, so that whatever the database refuses, it refuses before anything
// is published, and leaves the transaction open. Publish commits it or, after a crash, does the merge again.
#include <unistd.h>

#include <chrono>
#include <map>
#include <mutex>

#include "common/base/codec.h"
#include "common/connector/database/bookkeeping.h"
#include "common/connector/database/database.h"
#include "common/connector/database/merge.h"
#include "common/connector/database/staging.h"

namespace sluice {
namespace database {
namespace {

struct Assembly {
  int64_t now_microseconds = 0;
  std::vector<std::string> receipts;

  static auto Fields(auto& self) { return std::tie(self.now_microseconds, self.receipts); }
};

// The targets of one run in one database share a transaction, so they are published together.
class OpenTransactions {
 public:
  // The run's open transaction, which is the caller's until it is put back; or null.
  static std::unique_ptr<Connection> Take(const StagingId& staging, const std::string& url) {
    const std::scoped_lock lock(Instance().mutex_);
    auto entry = Instance().open_.extract(KeyOf(staging, url));
    return entry ? std::move(entry.mapped()) : nullptr;
  }

  static void Put(const StagingId& staging, const std::string& url, std::unique_ptr<Connection> connection) {
    const std::scoped_lock lock(Instance().mutex_);
    Instance().open_[KeyOf(staging, url)] = std::move(connection);
  }

 private:
  static OpenTransactions& Instance() {
    static OpenTransactions instance;
    return instance;
  }
  static std::string KeyOf(const StagingId& staging, const std::string& url) {
    return staging.substr(0, staging.rfind('_')) + " " + url;
  }

  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Connection>> open_;
};

class TableTarget final : public Target, public TransactionalTarget {
 public:
  explicit TableTarget(Destination destination)
      : destination_(std::move(destination)), dialect_(destination_.dialect()) {}

  ConnectorSpec spec() const override { return {std::string(kDatabaseConnector), Encode(destination_)}; }
  std::string Describe() const override { return destination_.Describe(); }
  bool keeps_order() const override { return false; }
  std::string ScratchFolder(const StagingId& id) const override { return Staging(destination_, id).folder(); }

  void Prepare(const StagingId& id) const override {
    const Staging staging(destination_, id);
    staging.Create();
    if (!staging.folder().empty()) return;
    const auto connection = destination_.endpoint.Connect(Access::kWrite);
    CreateBookkeeping(*connection, destination_);
    if (IsRenamedAfterCommit() && !staging.becomes_table())
      CreateTable(*connection, destination_, dialect_.Table(StandIn(id)));
  }

  std::unique_ptr<Writer> Open(const WriteContext& context) const override {
    return Staging(destination_, context.staging).OpenWriter(context.attempt);
  }

  std::string Assemble(const StagingId& id, std::span<const std::string> receipts) const override {
    const Staging staging(destination_, id);
    staging.KeepOnly(receipts);
    if (!dialect_.has_transactional_ddl()) AddNewColumns(*destination_.endpoint.Connect(Access::kWrite), destination_);
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    const Assembly assembly{std::chrono::duration_cast<std::chrono::microseconds>(now).count(),
                            {receipts.begin(), receipts.end()}};
    OpenTransactions::Put(id, destination_.endpoint.url, Applied(id, assembly));
    return Encode(assembly);
  }

  void Publish(const StagingId& id, const std::string& assembled) const override {
    const auto connection = Applied(id, Decode<Assembly>(assembled));
    connection->Execute("commit");
    if (!IsRenamedAfterCommit()) return;
    const Staging staging(destination_, id);
    const TableName built = staging.becomes_table() ? staging.table() : StandIn(id);
    if (FindTable(*connection, built).exists) RenameToTarget(*connection, built);
  }

  void Clean(const StagingId& id) const override {
    Rollback(id);
    Staging(destination_, id).Remove();
  }

  int64_t max_connections() const override { return destination_.endpoint.max_connections; }
  bool exists() const override { return destination_.exists; }
  void Rollback(const StagingId& id) const override { OpenTransactions::Take(id, destination_.endpoint.url); }
  bool can_keep_cursors() const override { return !IsRenamedAfterCommit(); }

  Cursor ReadCursor(const std::string& name) const override {
    const auto file = dialect_.FileOf(destination_.endpoint.url);
    if (file && access(file->c_str(), F_OK) != 0) return {};
    return ReadStoredCursor(*destination_.endpoint.Connect(Access::kRead), destination_, name);
  }

  ConnectorSpec WithCursors(std::vector<CursorMove> moves) const override {
    Destination destination = destination_;
    destination.cursors = std::move(moves);
    return TableTarget(std::move(destination)).spec();
  }

 private:
  // Where creating a table would end the transaction, a new one is built under another name.
  bool IsRenamedAfterCommit() const { return !destination_.exists && !dialect_.has_transactional_ddl(); }
  TableName StandIn(const StagingId& id) const { return destination_.Staging(id, "_new"); }

  void RenameToTarget(Connection& connection, const TableName& built) const {
    if (connection.DescribeTable(built).columns.back().name == kAttemptColumn) {
      connection.Execute(Format("alter table {} drop column {}", dialect_.Table(built), kAttemptColumn));
    }
    connection.Execute(dialect_.Rename(built, destination_.table.name));
  }

  // A transaction in which the rows are in their table, whether or not they were already.
  std::unique_ptr<Connection> Applied(const StagingId& id, const Assembly& assembly) const {
    std::unique_ptr<Connection> connection = OpenTransactions::Take(id, destination_.endpoint.url);
    if (connection == nullptr) {
      connection = destination_.endpoint.Connect(Access::kWrite);
      connection->Execute(std::string(dialect_.Begin()));
    }
    const Staging staging(destination_, id);
    if (!staging.folder().empty()) CreateBookkeeping(*connection, destination_);
    if (TryMarkCommit(*connection, destination_, id, assembly.now_microseconds)) {
      MoveCursors(*connection, destination_);
      if (!staging.becomes_table()) {
        Fill(*connection, id, assembly);
      } else if (!IsRenamedAfterCommit()) {
        RenameToTarget(*connection, staging.table());
      }
      connection->CheckDeferredConstraints();
    }
    return connection;
  }

  void Fill(Connection& connection, const StagingId& id, const Assembly& assembly) const {
    const Staging staging(destination_, id);
    const std::string table = dialect_.Table(IsRenamedAfterCommit() ? StandIn(id) : destination_.table);
    if (dialect_.has_transactional_ddl()) {
      destination_.exists ? AddNewColumns(connection, destination_) : CreateTable(connection, destination_, table);
    }
    // Unlike TRUNCATE, this lets readers see the old rows until the commit.
    if (destination_.mode == Mode::kReplace) connection.Execute("delete from " + table);
    std::string staged = dialect_.Table(staging.table());
    if (!staging.folder().empty()) {
      if (destination_.keys.empty()) return staging.LoadFiles(connection, table, assembly.receipts);
      staged = dialect_.Name(staging.table().name);
      connection.Execute(Format("create temporary table {} ({})", staged, staging.Declarations()));
      staging.LoadFiles(connection, staged, assembly.receipts);
    }
    Merge(connection, destination_, staged, table, assembly.now_microseconds);
  }

  const Destination destination_;
  const Dialect& dialect_;
};

}  // namespace
}  // namespace database

std::shared_ptr<const Target> BindDatabaseTarget(const Option& write, const Schema& schema, const std::string& url,
                                                 const BindContext& context) {
  write.CheckKeys({DatabaseWriteOptions()});
  return std::make_shared<database::TableTarget>(
      database::Destination::Bind(write, schema, database::Endpoint::Bind(write, url, context)));
}

std::shared_ptr<const Target> OpenDatabaseTarget(std::string_view state) {
  return std::make_shared<database::TableTarget>(Decode<database::Destination>(state));
}

}  // namespace sluice
