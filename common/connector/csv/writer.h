// Writes rows as delimited text, quoting only what needs it.
#pragma once

#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "common/connector/file/format.h"

namespace sluice::csv {

struct WriteOptions {
  std::vector<std::string> names;
  char delimiter = ',';
  bool header = true;
  std::string null;  // What stands for NULL.
  char decimal_mark = '.';
  // A byte order mark, and an apostrophe before text that a spreadsheet would run as a formula.
  bool spreadsheet = false;

  static auto Fields(auto& self) {
    return std::tie(self.names, self.delimiter, self.header, self.null, self.decimal_mark, self.spreadsheet);
  }
};

std::unique_ptr<FileEncoder> MakeEncoder(WriteOptions options);

}  // namespace sluice::csv
