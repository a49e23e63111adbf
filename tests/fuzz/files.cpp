#include "tests/fuzz/files.h"

#include <algorithm>

#include "common/connector/registry/registry.h"
#include "common/expr/columns.h"
#include "common/text/format.h"
#include "master/parse/document.h"
#include "tests/fuzz/folder.h"

namespace sluice::fuzz {
namespace {

constexpr int64_t kMemoryBytes = 1 << 30;
constexpr int kMostBindings = 4;
// A few bytes of Parquet can rightly hold billions of rows.
constexpr size_t kMostRows = 10'000;

ScanRequest AllColumns(const Source& source) {
  ScanRequest request;
  for (const Field& field : source.schema()) {
    const auto index = static_cast<uint32_t>(request.columns.size());
    request.columns.push_back({.field = index, .column = {index + 1, field.name, field.type}});
  }
  return request;
}

// All that was read from a source, by position: a row's values, or nothing for a bad one.
using Records = std::map<int64_t, std::optional<std::string>>;

void AddBlock(Reader& reader, size_t columns, size_t count, Records& records) {
  const std::vector<uint32_t> rows = expr::AllRows(count);
  std::vector<std::optional<std::string>> texts(count, "");
  RowErrors errors;
  for (size_t index = 0; index < columns; ++index) {
    const Column column = reader.Load(index, rows, errors);
    for (const uint32_t row : rows) AppendJson(column, row, texts[row]->append(","));
  }
  for (const RowError& error : errors) texts[error.row].reset();
  const Column positions = reader.Positions(rows);
  for (const uint32_t row : rows) {
    const bool is_new = records.emplace(positions.data<int64_t>()[row], texts[row]).second;
    SLUICE_CHECK(is_new);
  }
}

// Returns the seam at the range's end.
int64_t ReadRange(const Source& source, Range range, std::optional<int64_t> known_seam, Records& records) {
  RangeTracker tracker(range);
  MemoryBudget memory(kMemoryBytes);
  Counters counters;
  const ScanRequest request = AllColumns(source);
  const ReadContext context{tracker, known_seam, memory, counters};
  const std::unique_ptr<Reader> reader = source.Open(request, context);
  std::vector<BadRecord> bad_records;
  while (const std::optional<size_t> count = reader->Next(bad_records)) {
    if (records.size() + *count > kMostRows) Throw(ErrorKind::kFailed, "the file has too many rows to fuzz");
    if (*count > 0) AddBlock(*reader, request.columns.size(), *count, records);
  }
  for (const BadRecord& record : bad_records) records.emplace(record.position, std::nullopt);
  return reader->seams().value().end;
}

void LocateAll(const Source& source, const Records& records) {
  std::vector<int64_t> positions;
  for (const auto& [position, values] : records) positions.push_back(position);
  SLUICE_CHECK(source.Locate(positions).size() == positions.size());
}

// A range that guesses its start may give anything, but must be safe.
void ReadWithGuess(const Source& source, Range range) {
  try {
    Records provisional;
    ReadRange(source, range, std::nullopt, provisional);
  } catch (const Error&) {
    // The master would read it again from the proven seam.
  }
}

void CheckSource(const Source& source, uint8_t cut_choice) {
  Records whole;
  ReadRange(source, {0, source.units()}, std::nullopt, whole);
  LocateAll(source, whole);
  if (source.units() == 1) return;

  const int64_t cut = 1 + (source.units() - 2) * cut_choice / UINT8_MAX;
  const Range tail{cut, source.units()};
  ReadWithGuess(source, tail);
  Records in_two;
  // What could be read whole must not fail in parts.
  [&]() noexcept { ReadRange(source, tail, ReadRange(source, {0, cut}, std::nullopt, in_two), in_two); }();
  SLUICE_CHECK(in_two == whole);
}

}  // namespace

void CheckFile(std::string_view input, std::span<const std::string_view> reads) {
  if (input.size() < 2) return;
  std::vector<Mistake> mistakes;
  const Option read = ParseYaml(reads[static_cast<uint8_t>(input[0]) % reads.size()], mistakes);
  WriteFile(PathOf(read.Get("path").text), input.substr(2));

  BindContext context{PathOf("")};
  for (int binding = 0; binding < kMostBindings; ++binding) {
    try {
      return CheckSource(*OpenSource(BindSource(read, context)->spec()), input[1]);
    } catch (const SchemaOutgrown& outgrown) {
      // A job would start over for ever if a hint did not settle its cause.
      SLUICE_CHECK(std::ranges::count(context.hints, outgrown.hint()) == 0);
      context.hints.push_back(outgrown.hint());
    }
  }
}

Table ReadTable(std::string_view name) {
  const std::shared_ptr<const Source> source = BindSource({.text = std::string(name)}, {PathOf("")});
  RangeTracker tracker({0, source->units()});
  MemoryBudget memory(kMemoryBytes);
  Counters counters;
  const ScanRequest request = AllColumns(*source);
  const ReadContext context{tracker, std::nullopt, memory, counters};
  const std::unique_ptr<Reader> reader = source->Open(request, context);
  std::vector<BadRecord> bad_records;
  Table table{.batch = {.rows = reader->Next(bad_records).value()}};
  RowErrors errors;
  for (const ScanColumn& column : request.columns) {
    table.layout.push_back(column.column);
    table.batch.columns.push_back(reader->Load(column.field, expr::AllRows(table.batch.rows), errors));
  }
  return table;
}

}  // namespace sluice::fuzz
