#include "common/connector/csv/reader.h"

#include <algorithm>
#include <map>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/csv/block.h"
#include "common/connector/csv/seam.h"

namespace sluice::csv {
namespace {

// Once one column is outgrown, so much more is checked, in the hope of settling others with the same restart.
constexpr int64_t kLookAheadBytes = 8 << 20;

// One column of the request.
struct WantedColumn {
  uint32_t field = 0;
  std::optional<size_t> place;  // In the file, if it has the column.
  bool empty_is_null = false;
  std::optional<CellParser> declared;      // Unless it is text.
  std::optional<InferredColumn> inferred;  // Unless it is text for good.
  // An inferred column is converted as it is checked: these are for the whole block.
  Column values;
  RowErrors errors;
};

class CsvReader final : public Reader {
 public:
  CsvReader(const Table& table, InputFile& file, const ScanRequest& request, const ReadContext& context)
      : table_(table), request_(request), context_(context), window_(file) {}

  std::optional<size_t> Next(std::vector<BadRecord>& bad_records) override {
    if (!block_) Start();
    if (!Advance(bad_records)) return std::nullopt;
    Count("empty rows skipped", block_->empty_rows());
    Count("total rows skipped", block_->total_rows());
    Count("repeated headers skipped", block_->repeated_headers());
    CheckUnnamedTail();
    if (CheckInferred()) ThrowOutgrown();
    return block_->rows();
  }

  Column Load(size_t index, Rows rows, RowErrors& errors) override {
    const WantedColumn& column = columns_[index];
    const Type& type = table_.schema[column.field].type;
    if (!column.place) return Column::Nulls(type, rows.size());
    if (type.is(TypeKind::kText)) {
      Column texts = ViewCells(block_->Pick(*column.place, &rows, false), type);
      texts.owners = block_->Owners();
      return texts;
    }
    if (column.declared)
      return column.declared->Parse(block_->Pick(*column.place, &rows, column.empty_is_null), errors);
    for (const RowError& error : column.errors) {
      const auto found = std::ranges::lower_bound(rows, error.row);
      if (found != rows.end() && *found == error.row)
        errors.push_back({static_cast<uint32_t>(found - rows.begin()), error.reason});
    }
    return rows.size() == block_->rows() ? column.values : column.values.Take(rows);
  }

  Column Positions(Rows rows) override {
    Column positions = Column::Allocate(TypeKind::kBigint, rows.size());
    block_->WritePositions(rows, positions.data<int64_t>());
    return positions;
  }

  std::optional<Seams> seams() const override {
    if (!window_.file().seekable()) return std::nullopt;
    return Seams{first_offset_, offset_};
  }

 private:
  void Start() {
    const int64_t begin = context_.range.range().begin;
    first_offset_ = offset_ = context_.known_seam.value_or(begin);
    const bool is_usual = SharesLayout(window_, table_.first_layout);
    if (!is_usual) own_layout_ = FindLayout(window_, table_.options);
    layout_ = is_usual ? &table_.first_layout : &own_layout_;
    if (begin <= layout_->data_offset) {
      offset_ = layout_->data_offset;
    } else if (!context_.known_seam) {
      offset_ = GuessSeam(window_, *layout_, begin).offset;
    }
    if (begin > 0) first_offset_ = offset_;
    if (begin == 0) CountPreamble();
    ChooseColumns(is_usual);
    block_.emplace(window_, *layout_, table_.options);
  }

  // The place in the file of each field that it has.
  std::map<size_t, size_t> MatchNames() const {
    std::map<std::string, size_t> fields;
    for (const Field& field : table_.schema) fields.emplace(AsciiLower(field.name), fields.size());
    std::map<size_t, size_t> places;
    for (const std::string& name : layout_->used_names()) {
      const auto found = fields.find(AsciiLower(name));
      if (found == fields.end()) {
        throw SchemaOutgrown(Format("{} has the further column {}", window_.file().path(), Quoted(name)),
                             Encode(Hint{.has_other_columns = true}));
      }
      places.emplace(found->second, places.size());
    }
    return places;
  }

  void ChooseColumns(bool is_usual) {
    const std::map<size_t, size_t> places = is_usual ? std::map<size_t, size_t>() : MatchNames();
    columns_.reserve(request_.columns.size());
    for (const ScanColumn& scanned : request_.columns) {
      const TableColumn& bound = table_.columns[scanned.field];
      WantedColumn& column = columns_.emplace_back(scanned.field);
      if (is_usual && scanned.field < layout_->used_names().size()) column.place = scanned.field;
      if (const auto found = places.find(scanned.field); found != places.end()) column.place = found->second;
      if (!column.place) continue;
      column.empty_is_null = EmptyIsNull(bound, *layout_);
      if (bound.is_declared) {
        column.declared.emplace(bound.reading.type, bound.reading.spelling);
      } else if (!bound.guess.is_final()) {
        column.inferred.emplace(bound.guess, table_.rules, scanned.keeps_type);
      }
    }
  }

  // Claims and reads the next block, if there is one.
  bool Advance(std::vector<BadRecord>& bad_records) {
    int64_t limit = offset_ + static_cast<int64_t>(block_->wanted_bytes());
    if (window_.file().seekable()) limit = std::min(limit, context_.range.Claim(limit));
    if (offset_ >= limit || layout_->names.empty()) return false;
    const int64_t before = std::exchange(offset_, block_->Read(offset_, limit, bad_records));
    return offset_ > before;
  }

  void CheckUnnamedTail() {
    for (size_t place = layout_->used_names().size(); place < layout_->names.size(); ++place) {
      if (std::ranges::all_of(block_->Pick(place, nullptr, true),
                              [](std::string_view cell) { return Trim(cell).empty(); }))
        continue;
      throw SchemaOutgrown(Format("{} has a value in a column without a name", window_.file().path()),
                           Encode(Hint{.uses_unnamed_tail = true}));
    }
  }

  // Returns whether a column is outgrown.
  bool CheckInferred() {
    bool outgrown = false;
    for (WantedColumn& column : columns_) {
      if (!column.inferred || column.inferred->guess().is_final()) continue;
      const Cells cells = block_->Pick(*column.place, nullptr, column.empty_is_null);
      if (column.inferred->type().is(TypeKind::kText)) {
        column.inferred->Check(cells);
      } else {
        column.errors.clear();
        column.values = column.inferred->Parse(cells, column.errors);
      }
      outgrown |= column.inferred->outgrown();
    }
    return outgrown;
  }

  [[noreturn]] void ThrowOutgrown() {
    std::vector<BadRecord> ignored;
    for (const int64_t end = offset_ + kLookAheadBytes; offset_ < end && Advance(ignored); ignored.clear())
      CheckInferred();
    Hint hint;
    std::vector<std::string> misfits;
    for (const WantedColumn& column : columns_) {
      if (!column.inferred || !column.inferred->outgrown()) continue;
      const Field& field = table_.schema[column.field];
      hint.guesses.emplace_back(field.name, column.inferred->guess());
      misfits.push_back(Format("{} changes the type of column {} from {}", Quoted(column.inferred->misfit()),
                               Quoted(field.name), field.type.ToString()));
    }
    throw SchemaOutgrown(Format("{}: {}", window_.file().path(), Join(misfits, "; ")), Encode(hint));
  }

  void CountPreamble() {
    Count("title lines skipped", layout_->title_lines);
    Count("empty rows skipped", layout_->empty_lines);
  }

  void Count(const char* name, int64_t count) {
    if (count > 0) context_.counters[name] += count;
  }

  const Table& table_;
  const ScanRequest& request_;
  ReadContext context_;
  Window window_;
  Layout own_layout_;
  const Layout* layout_ = nullptr;
  std::optional<Block> block_;
  std::vector<WantedColumn> columns_;
  int64_t first_offset_ = 0;
  int64_t offset_ = 0;  // Of the next record.
};

}  // namespace

std::unique_ptr<Reader> OpenReader(const Table& table, InputFile& file, const ScanRequest& request,
                                   const ReadContext& context) {
  return std::make_unique<CsvReader>(table, file, request, context);
}

std::vector<RowOrigin> LocateRecords(const Table& table, InputFile& file, std::span<const int64_t> positions) {
  Window window(file);
  const Dialect dialect =
      SharesLayout(window, table.first_layout) ? table.first_layout.dialect : FindLayout(window, table.options).dialect;
  LineCounter lines(window);
  Record record;
  std::vector<RowOrigin> origins;
  for (const int64_t position : positions) {
    const int64_t line = lines.LineAt(position);
    size_t size = 1 << 10;
    Chunk chunk = window.Load(position, size);
    while (!ScanRecord(chunk, 0, dialect, record) && !chunk.is_last)
      chunk = window.Load(position, size = window.Enlarge(position, size));
    const std::string_view raw = WithoutReturn(chunk.bytes.substr(0, record.ends.empty() ? 0 : record.ends.back()));
    origins.push_back({.line = line, .raw = std::string(raw)});
  }
  return origins;
}

}  // namespace sluice::csv
