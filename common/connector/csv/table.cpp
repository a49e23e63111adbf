#include "common/connector/csv/table.h"

#include <algorithm>
#include <map>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/csv/block.h"
#include "common/connector/csv/seam.h"
#include "common/connector/text_alternative.h"

namespace sluice::csv {
namespace {

// A wrong guess costs a restart, and a sample far less. Files and places are spread evenly, with the first and last.
constexpr size_t kSampledFiles = 32;
constexpr int64_t kSampleBytes = 1 << 20;
constexpr int64_t kPieceBytes = 64 << 10;
// So much more is read for columns whose sample is empty or in doubt.
constexpr int64_t kSearchBytes = 16 << 20;
constexpr size_t kSpellingSamplesPerBlock = 32;
constexpr size_t kMaxSpellingSamples = 512;
constexpr size_t kMaxSampleBytes = 128;

class Sampler {
 public:
  Sampler(Table& table, const FileSet& files, const Schema& declared)
      : table_(table), files_(files), declared_(declared) {}

  void SampleFiles() {
    const size_t count = std::min(files_.count(), kSampledFiles);
    for (size_t i = 0; i < count; ++i) {
      const size_t index = count == 1 ? 0 : i * (files_.count() - 1) / (count - 1);
      SampleFile(index, std::max(kSampleBytes / static_cast<int64_t>(count), kPieceBytes / 2), false);
    }
    table_.rows *= static_cast<double>(files_.count()) / static_cast<double>(count);
    std::vector<TypeGuess> guesses;
    for (const TableColumn& column : table_.columns) guesses.push_back(column.guess);
    table_.rules.likely_decimal_mark = LikelyDecimalMark(guesses);
  }

  // Adds the columns of all files in their order, so that it does not matter which of them a reader met first.
  void ReadAllHeaders() {
    for (size_t index = 0; index < files_.count(); ++index) {
      const std::unique_ptr<InputFile> file = files_.Open(index);
      Window window(*file);
      if (SharesLayout(window, table_.first_layout)) continue;
      const size_t before = table_.columns.size();
      MapColumns(FindLayout(window, table_.options), *file);
      if (table_.columns.size() > before) SampleFile(index, kPieceBytes, true);
    }
  }

  void SearchForUnsettled() {
    if (is_complete_ && files_.count() <= kSampledFiles) return;
    searching_ = true;
    int64_t left = kSearchBytes;
    for (size_t index = 0; index < std::min(files_.count(), 8 * kSampledFiles) && left > 0 && HasUnsettled(); ++index) {
      left -= SampleFile(index, left, true);
    }
  }

  std::optional<size_t> Find(std::string_view name) const {
    const auto found = by_name_.find(AsciiLower(name));
    return found == by_name_.end() ? std::nullopt : std::optional(found->second);
  }

  size_t FindOrAdd(const std::string& name) {
    const auto [entry, is_new] = by_name_.try_emplace(AsciiLower(name), table_.columns.size());
    if (!is_new) return entry->second;
    const auto declared =
        std::ranges::find_if(declared_, [&](const Field& field) { return EqualsIgnoreCase(field.name, name); });
    const bool is_declared = declared != declared_.end();
    table_.schema.push_back({name, TypeKind::kText});
    table_.columns.push_back({.is_declared = is_declared, .reading = {is_declared ? declared->type : TypeKind::kText}});
    table_.samples.emplace_back();
    return entry->second;
  }

  InferredType Resolve(size_t field) const {
    const TableColumn& column = table_.columns[field];
    return column.is_declared ? InferSpelling(column.reading.type, table_.samples[field], table_.rules)
                              : column.guess.Resolve(table_.rules);
  }

 private:
  bool NeedsValues(size_t field) const {
    const TableColumn& column = table_.columns[field];
    if (column.is_declared ? column.reading.type.storage() == Storage::kText : column.guess.is_final()) return false;
    return !searching_ || column.guess.empty() || !column.guess.Resolve(table_.rules).doubt.empty();
  }

  bool HasUnsettled() const {
    for (size_t field = 0; field < table_.columns.size(); ++field) {
      if (NeedsValues(field)) return true;
    }
    return false;
  }

  std::vector<size_t> MapColumns(const Layout& layout, const InputFile& file) {
    if (layout.names.empty()) return {};
    if (table_.columns.empty()) {
      table_.first_layout = layout;
      table_.rules.expects_decimal_commas = layout.dialect.delimiter == ";";
    } else if (std::ranges::none_of(layout.used_names(),
                                    [&](const std::string& name) { return Find(name).has_value(); })) {
      Throw(ErrorKind::kFailed, "{} has none of the columns of the files before it ({}); does it lack its header?",
            file.path(), Join(table_.first_layout.names));
    }
    std::vector<size_t> fields;
    for (const std::string& name : layout.used_names()) fields.push_back(FindOrAdd(name));
    if (table_.columns.size() > kMaxColumns) {
      Throw(ErrorKind::kFailed, "with {}, the files have more than the limit of {} columns", file.path(), kMaxColumns);
    }
    return fields;
  }

  // Returns the bytes that it read.
  int64_t SampleFile(size_t index, int64_t budget, bool is_extra) {
    const std::unique_ptr<InputFile> file = files_.Open(index);
    Window window(*file);
    const Layout layout =
        SharesLayout(window, table_.first_layout) ? table_.first_layout : FindLayout(window, table_.options);
    const std::vector<size_t> fields = MapColumns(layout, *file);
    if (fields.empty()) return 0;
    Block block(window, layout, table_.options);
    rows_ = bytes_ = 0;
    const int64_t data_bytes = file->size() - layout.data_offset;
    const bool in_pieces = file->seekable() && !is_extra && data_bytes > budget;
    const int64_t pieces = in_pieces ? std::max<int64_t>(budget / kPieceBytes, 2) : 1;
    const int64_t piece_bytes = budget / pieces;
    const bool ended = SamplePiece(block, layout, fields, {layout.data_offset, layout.data_offset + piece_bytes});
    for (int64_t piece = 1; piece < pieces; ++piece) {
      const int64_t begin = layout.data_offset + (data_bytes - piece_bytes) * piece / (pieces - 1);
      const SeamGuess seam = GuessSeam(window, layout, begin);
      if (seam.is_plausible) SamplePiece(block, layout, fields, {seam.offset, begin + piece_bytes});
    }
    is_complete_ &= ended;
    if (!is_extra) table_.rows += EstimateRows(*file, ended);
    return bytes_;
  }

  double EstimateRows(const InputFile& file, bool ended) const {
    constexpr double kUsualCompression = 4;
    if (ended || bytes_ == 0) return static_cast<double>(rows_);
    const double bytes = static_cast<double>(file.size()) * (file.seekable() ? 1 : kUsualCompression);
    return static_cast<double>(rows_) * std::max(bytes / static_cast<double>(bytes_), 1.0);
  }

  // Returns whether the file ended.
  bool SamplePiece(Block& block, const Layout& layout, std::span<const size_t> fields, Range range) {
    std::vector<BadRecord> ignored;
    for (int64_t offset = range.begin; offset < range.end && (!searching_ || HasUnsettled()); ignored.clear()) {
      const int64_t next = block.Read(offset, range.end, ignored);
      if (next == offset) return true;
      bytes_ += next - offset;
      rows_ += static_cast<int64_t>(block.rows());
      offset = next;
      for (size_t column = 0; column < fields.size(); ++column) {
        const size_t field = fields[column];
        if (NeedsValues(field)) Learn(field, block.Pick(column, nullptr, EmptyIsNull(table_.columns[field], layout)));
      }
    }
    return false;
  }

  void Learn(size_t field, Cells cells) {
    TableColumn& column = table_.columns[field];
    std::vector<std::string>& samples = table_.samples[field];
    if (samples.size() < (column.is_declared ? kMaxSpellingSamples : kSpellingSamplesPerBlock)) {
      const size_t values = std::ranges::count_if(cells, [](std::string_view cell) { return cell.data() != nullptr; });
      size_t seen = 0;
      for (const std::string_view cell : cells) {
        if (cell.data() != nullptr && seen++ % (values / kSpellingSamplesPerBlock + 1) == 0)
          samples.emplace_back(cell.substr(0, kMaxSampleBytes));
      }
    }
    // The check is fast once the type is right, so the runs start short.
    RowErrors ignored;
    for (size_t run = 4; !cells.empty() && !column.guess.is_final(); run *= 16) {
      if (!column.guess.empty()) run = std::max<size_t>(run, 256);
      const Cells some = cells.first(std::min(run, cells.size()));
      InferredColumn checker(column.guess, table_.rules, false);
      if (checker.type().is(TypeKind::kText)) {
        checker.Check(some);
      } else {
        checker.Parse(some, ignored);
      }
      column.guess = checker.guess();
      // The one value that tells days from months must be among the samples.
      if (column.is_declared && checker.outgrown()) samples.push_back(checker.misfit());
      cells = cells.subspan(some.size());
    }
  }

  Table& table_;
  const FileSet& files_;
  const Schema& declared_;
  std::map<std::string, size_t> by_name_;  // In lower case.
  bool is_complete_ = true;                // Every sampled file was read whole.
  bool searching_ = false;
  int64_t rows_ = 0;  // Sampled from the current file.
  int64_t bytes_ = 0;
};

// Where a declared column stands in the workflow.
Location PlaceOf(const Option& read, std::string_view name) {
  const Option* columns = read.Find("columns");
  if (columns == nullptr) return read.location;
  const auto found =
      std::ranges::find_if(columns->items, [&](const Option& item) { return EqualsIgnoreCase(item.key, name); });
  return found == columns->items.end() ? columns->location : found->key_location;
}

}  // namespace

Table BindTable(const Option& read, ReadOptions options, InferenceRules rules, const FileSet& files,
                const Schema& declared, std::span<const std::string> hints) {
  std::vector<Hint> learnt;
  for (const std::string& hint : hints) learnt.push_back(Decode<Hint>(hint));
  options.keep_unnamed_tail = std::ranges::any_of(learnt, &Hint::uses_unnamed_tail);
  Table table{std::move(options), std::move(rules)};
  Sampler sampler(table, files, declared);
  sampler.SampleFiles();

  const bool lacks_declared =
      std::ranges::any_of(declared, [&](const Field& field) { return !sampler.Find(field.name); });
  if (lacks_declared || table.columns.empty() || std::ranges::any_of(learnt, &Hint::has_other_columns)) {
    sampler.ReadAllHeaders();
  }
  sampler.SearchForUnsettled();
  std::ranges::stable_partition(learnt, &Hint::narrows);
  for (const Hint& hint : learnt) {
    for (const auto& [name, guess] : hint.guesses) {
      const std::optional<size_t> field = sampler.Find(name);
      if (!field) continue;
      if (hint.narrows) table.columns[*field].guess = {};
      table.columns[*field].guess.Merge(guess);
    }
  }

  const bool is_empty = table.columns.empty();
  for (const Field& field : declared) {
    if (is_empty) sampler.FindOrAdd(field.name);
    if (field.type.is_nested()) {
      throw Mistake(PlaceOf(read, field.name),
                    Format("a CSV column cannot be a {}; declare it as json", field.type.ToString()));
    }
    if (sampler.Find(field.name)) continue;
    throw Mistake(PlaceOf(read, field.name), Format("{} has no column {}{}", files.Open(0)->path(), Quoted(field.name),
                                                    DidYouMean(field.name, NamesOf(table.schema))));
  }
  for (size_t field = 0; field < table.columns.size(); ++field) {
    TableColumn& column = table.columns[field];
    const std::string& name = table.schema[field].name;
    column.reading = sampler.Resolve(field);
    table.schema[field].type = column.reading.type;
    if (column.is_declared && !column.reading.doubt.empty()) {
      throw Mistake(PlaceOf(read, name), Format("column {} is ambiguous: {}", Quoted(name), column.reading.doubt));
    }
  }
  return table;
}

std::optional<TextAlternative> AlternativeOf(const Table& table, size_t field) {
  const TableColumn& column = table.columns[field];
  if (column.is_declared || !column.reading.type.is(TypeKind::kText) || table.samples.empty()) return std::nullopt;
  return AlternativeOfText(column.guess, table.samples[field], table.rules, [&](const TypeGuess& guess) {
    return Encode(Hint{.guesses = {{table.schema[field].name, guess}}, .narrows = true});
  });
}

}  // namespace sluice::csv
