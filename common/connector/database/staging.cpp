#include "common/connector/database/staging.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "common/base/codec.h"
#include "common/base/descriptor.h"
#include "common/base/strings.h"
#include "common/connector/database/fit.h"
#include "common/data/serialize.h"

namespace sluice::database {
namespace {

struct Receipt {
  uint64_t attempt = 0;
  int64_t rows = 0;
  std::vector<Extent> batches;  // In the attempt's file, if it has one.

  static auto Fields(auto& self) { return std::tie(self.attempt, self.rows, self.batches); }
};

std::string FileOf(const std::string& folder, uint64_t attempt) { return Format("{}/rows-{}", folder, attempt); }

// It begins with the first row, since many attempts have none.
class StagingWriter : public Writer {
 public:
  StagingWriter(const Destination& destination, uint64_t attempt) : fitter_(destination.columns) {
    receipt_.attempt = attempt;
  }

  void Write(const Batch& batch, RowErrors& errors) final {
    Batch fitted = fitter_.Fit(batch, errors);
    if (fitted.rows == 0) return;
    if (receipt_.rows == 0) Begin();
    receipt_.rows += static_cast<int64_t>(fitted.rows);
    Add(fitted);
  }

  std::string Finish() final {
    if (receipt_.rows > 0) End();
    return Encode(receipt_);
  }

 protected:
  virtual void Begin() = 0;
  virtual void Add(Batch& batch) = 0;
  virtual void End() = 0;

  Receipt receipt_;

 private:
  Fitter fitter_;
};

class TableWriter final : public StagingWriter {
 public:
  TableWriter(const Destination& destination, StagingId id, std::string log, uint64_t attempt)
      : StagingWriter(destination, attempt), destination_(destination), id_(std::move(id)), log_(std::move(log)) {}

 private:
  void Begin() override {
    const Dialect& dialect = destination_.dialect();
    connection_ = destination_.endpoint.Connect(Access::kWrite);
    connection_->ActAsWriter(id_, receipt_.attempt);
    connection_->Execute(Format("insert into {} values ({}, 0)", log_, receipt_.attempt));
    connection_->Execute(std::string(dialect.Begin()));
    loader_ = connection_->Load(dialect.Table(destination_.Staging(id_)),
                                Format("{}, {}", destination_.ColumnList(), kAttemptColumn));
  }

  void Add(Batch& batch) override {
    batch.columns.push_back(Value::Integer(TypeKind::kBigint, receipt_.attempt).Repeat(batch.rows));
    loader_->Add(batch);
  }

  void End() override {
    loader_->Finish();
    connection_->Execute(Format("update {} set staged = {} where attempt = {}", log_, receipt_.rows, receipt_.attempt));
    connection_->Execute("commit");
  }

  const Destination& destination_;
  StagingId id_;
  std::string log_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<Loader> loader_;
};

class FileWriter final : public StagingWriter {
 public:
  FileWriter(const Destination& destination, const std::string& folder, uint64_t attempt)
      : StagingWriter(destination, attempt), path_(FileOf(folder, attempt)) {}

 private:
  void Begin() override { file_ = Descriptor::Open(path_, O_WRONLY | O_CREAT | O_TRUNC); }

  void Add(Batch& batch) override {
    const Buffer bytes = SerializeBatch(batch);
    const int64_t offset = receipt_.batches.empty() ? 0 : receipt_.batches.back().end();
    receipt_.batches.push_back(file_.WriteChecked(offset, {bytes.data(), bytes.size()}));
  }

  // A commit that was cut short is finished from these files.
  void End() override { file_.Sync(); }

  std::string path_;
  Descriptor file_;
};

}  // namespace

Staging::Staging(const Destination& destination, StagingId id) : destination_(destination), id_(std::move(id)) {
  if (const auto file = destination.dialect().FileOf(destination.endpoint.url)) {
    folder_ = std::filesystem::path(*file).parent_path() / (".sluice-" + id_);
  }
}

bool Staging::becomes_table() const { return !destination_.exists && destination_.keys.empty() && folder_.empty(); }

std::string Staging::log() const { return destination_.dialect().Table(destination_.Staging(id_, "_log")); }

std::string Staging::Declarations() const {
  const Dialect& dialect = destination_.dialect();
  std::vector<std::string> declarations;
  for (uint32_t place = 0; place < destination_.columns.size(); ++place) {
    const ServerColumn& column = destination_.columns[place].column;
    // A key has the table's own type, so that it is equal here just where it is equal there.
    const bool as_in_table =
        becomes_table() || (std::ranges::count(destination_.keys, place) > 0 && !column.cast_from_text);
    const Field loaded{column.name, column.cast_from_text ? TypeKind::kText : column.type};
    declarations.push_back(Format("{} {}", dialect.Name(column.name),
                                  as_in_table ? dialect.StagedKey(column) : dialect.ColumnFor(loaded, 0).declaration));
  }
  return Join(declarations);
}

void Staging::Create() const {
  if (!folder_.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) Throw(ErrorKind::kFailed, "cannot create {}: {}", folder_, error.message());
    return;
  }
  const auto connection = destination_.endpoint.Connect(Access::kWrite);
  connection->EnsureSchema(destination_.table.schema);
  connection->Execute(Format("create table if not exists {} ({}, {} bigint)", destination_.dialect().Table(table()),
                             Declarations(), kAttemptColumn));
  connection->Execute(Format("create table if not exists {} (attempt bigint primary key, staged bigint)", log()));
}

std::unique_ptr<Writer> Staging::OpenWriter(uint64_t attempt) const {
  if (folder_.empty()) return std::make_unique<TableWriter>(destination_, id_, log(), attempt);
  return std::make_unique<FileWriter>(destination_, folder_, attempt);
}

std::map<uint64_t, int64_t> Staging::EndWriters(Connection& connection) const {
  std::vector<uint64_t> unfinished;
  for (const auto& row : connection.Query(Format("select attempt from {} where staged = 0", log()))) {
    unfinished.push_back(std::stoull(row[0].value()));
  }
  if (!unfinished.empty()) connection.EndWriters(id_, unfinished);
  std::map<uint64_t, int64_t> staged;
  for (const auto& row : connection.Query(Format("select attempt, staged from {} where staged > 0", log()))) {
    staged[std::stoull(row[0].value())] = std::stoll(row[1].value());
  }
  return staged;
}

void Staging::KeepOnly(std::span<const std::string> receipts) const {
  const auto connection = folder_.empty() ? destination_.endpoint.Connect(Access::kWrite) : nullptr;
  std::map<uint64_t, int64_t> staged = connection ? EndWriters(*connection) : std::map<uint64_t, int64_t>();
  std::vector<size_t> lost;
  for (size_t i = 0; i < receipts.size(); ++i) {
    const auto receipt = Decode<Receipt>(receipts[i]);
    struct stat status{};
    const bool whole = connection
                           ? staged[receipt.attempt] == receipt.rows
                           : receipt.rows == 0 || (stat(FileOf(folder_, receipt.attempt).c_str(), &status) == 0 &&
                                                   status.st_size == receipt.batches.back().end());
    if (!whole) lost.push_back(i);
    staged.erase(receipt.attempt);
  }
  if (!lost.empty()) throw StagedOutputLost(Format("rows staged for {} are gone", destination_.Describe()), lost);
  if (staged.empty()) return;
  std::vector<std::string> losers;
  for (const auto& [attempt, rows] : staged) losers.push_back(std::to_string(attempt));
  connection->Execute(
      Format("delete from {} where {} in ({})", destination_.dialect().Table(table()), kAttemptColumn, Join(losers)));
}

void Staging::LoadFiles(Connection& connection, const std::string& table, std::span<const std::string> receipts) const {
  std::vector<Type> types;
  for (const WrittenColumn& written : destination_.columns) types.push_back(written.column.type);
  const auto loader = connection.Load(table, destination_.ColumnList());
  for (const std::string& encoded : receipts) {
    const auto receipt = Decode<Receipt>(encoded);
    if (receipt.rows == 0) continue;
    const Descriptor file = Descriptor::Open(FileOf(folder_, receipt.attempt), O_RDONLY);
    for (const Extent& extent : receipt.batches) {
      const Buffer bytes(static_cast<size_t>(extent.size));
      file.ReadChecked(extent, bytes.data());
      loader->Add(DeserializeBatch(bytes, types));
    }
  }
  loader->Finish();
}

void Staging::Remove() const {
  if (!folder_.empty()) {
    std::filesystem::remove_all(folder_);
    return;
  }
  const auto connection = destination_.endpoint.Connect(Access::kWrite);
  if (FindTable(*connection, destination_.Staging(id_, "_log")).exists) EndWriters(*connection);
  for (const std::string_view suffix : {"", "_new", "_log"}) {
    connection->Execute("drop table if exists " + destination_.dialect().Table(destination_.Staging(id_, suffix)));
  }
}

}  // namespace sluice::database
