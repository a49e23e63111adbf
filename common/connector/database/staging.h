// Where attempts put their rows until they are published.
//
// On a server they all load one table, each marking its rows and doing so in one transaction with its line in a log.
// A database in a file has one writer, so there they write files beside it, which the master loads.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "common/connector/database/destination.h"

namespace sluice::database {

class Staging {
 public:
  // The destination outlives this and its writers.
  Staging(const Destination& destination, StagingId id);

  // Whether the staging table can simply become the target, so that no row is written twice.
  bool becomes_table() const;
  TableName table() const { return destination_.Staging(id_); }
  // Empty on a server.
  const std::string& folder() const { return folder_; }

  void Create() const;
  std::unique_ptr<Writer> OpenWriter(uint64_t attempt) const;

  // Leaves just the rows of these receipts, durably. Throws StagedOutputLost.
  void KeepOnly(std::span<const std::string> receipts) const;
  // For a staging in files: loads them into a table, in the connection's transaction.
  void LoadFiles(Connection& connection, const std::string& table, std::span<const std::string> receipts) const;
  // The columns of the staging table, for CREATE TABLE.
  std::string Declarations() const;

  void Remove() const;

 private:
  std::string log() const;
  // Returns the attempts that have committed rows, with their counts.
  std::map<uint64_t, int64_t> EndWriters(Connection& connection) const;

  const Destination& destination_;
  StagingId id_;
  std::string folder_;
};

}  // namespace sluice::database
