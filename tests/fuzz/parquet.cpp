// Fuzzes the Parquet reader.
#include "tests/fuzz/files.h"
#include "tests/fuzz/target.h"

void sluice::fuzz::TryInput(std::string_view input) {
  static constexpr std::string_view kReads[] = {"{path: in.parquet}"};
  CheckFile(input, kReads);
}
