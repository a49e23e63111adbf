// A connection to MySQL or MariaDB, through MariaDB Connector/C.
#pragma once

#include <mariadb/mysql.h>

#include <map>
#include <memory>
#include <string>

#include "common/connector/database/dialect.h"

namespace sluice::mysql {

// mysql://user:password@host:port/database?option=value
struct Url {
  std::string user;
  std::string password;
  std::string host;
  unsigned port = 3306;
  std::string database;
  std::map<std::string, std::string> options;

  static Url Parse(std::string_view url);
  std::string Describe() const;
};

using Result = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

class Link {
 public:
  Link(const Url& url, database::Access access);

  // Returns the rows that it changed. An insert, update or load that gives a warning has changed a value, and throws.
  int64_t Execute(const std::string& sql);
  // The rows are fetched as they are asked for.
  Result Stream(const std::string& sql);
  database::TextRows Query(const std::string& sql);
  // Runs a LOAD DATA LOCAL statement, whose file holds these bytes.
  int64_t LoadLocal(const std::string& sql, std::string_view bytes);

  // Throws if the last call failed.
  void Check() const;
  bool is_mariadb() const;

 private:
  void Send(const std::string& sql);

  std::unique_ptr<MYSQL, decltype(&mysql_close)> handle_;
  std::string description_;
  std::string_view upload_;
};

}  // namespace sluice::mysql
