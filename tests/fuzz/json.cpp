// Fuzzes the JSON readers.
#include "tests/fuzz/files.h"
#include "tests/fuzz/target.h"

void sluice::fuzz::TryInput(std::string_view input) {
  static constexpr std::string_view kReads[] = {
      "{path: in.jsonl}",
      "{path: in.json}",
      "{path: in.jsonl, columns: {id: int, s: json, tags: 'double[]', box: 'struct(w text)'}}",
  };
  CheckFile(input, kReads);
}
