#include "common/connector/file/file_scan.h"

#include <algorithm>
#include <bit>

#include "common/expr/evaluator.h"

namespace sluice::files {
namespace {

constexpr int kBitsWithinFile = 42;
// Leaves room for the positions of a workflow's other sources.
constexpr int kBitsWithinSource = 58;

size_t CountColumnsIn(const Expr& filter, const Layout& layout) {
  return std::ranges::count_if(
      ColumnsOf(filter), [&](ColumnId id) { return std::ranges::find(layout, id, &ColumnRef::id) != layout.end(); });
}

}  // namespace

class FileScan::RangeReader : public Reader {
 public:
  RangeReader(const FileScan& scan, const ScanRequest& request, const ReadContext& context)
      : scan_(scan), request_(request), context_(context), begin_(context.range.range().begin) {
    first_file_ = next_file_ = scan.FileAt(begin_);
    seams_ = {begin_, begin_};
    pruned_.resize(scan.FileAt(context.range.range().end - 1) + 1 - first_file_);
    DivideRequest();
    if (begin_ == 0 && scan.listing_.skipped_files > 0) {
      context.counters["files of another kind skipped"] += scan.listing_.skipped_files;
    }
  }

  std::optional<size_t> Next(std::vector<BadRecord>& bad_records) override {
    while (current_ || OpenNextFile()) {
      const size_t known = bad_records.size();
      const std::optional<size_t> rows = current_->reader->Next(bad_records);
      for (size_t i = known; i < bad_records.size(); ++i) bad_records[i].position = Position(bad_records[i].position);
      if (rows) return rows;
      CloseFile();
    }
    return std::nullopt;
  }

  Column Load(size_t index, Rows rows, RowErrors& errors) override {
    const size_t stored_fields = scan_.decoder_.schema().size();
    const size_t field = request_.columns[index].field;
    if (field < stored_fields) return current_->reader->Load(stored_index_[index], rows, errors);
    return scan_.keys_[field - stored_fields].Take(std::vector<uint32_t>(rows.size(), current_->index));
  }

  Column Positions(Rows rows) override {
    Column within = current_->reader->Positions(rows);
    if (scan_.files_.count() == 1) return within;
    Column positions = Column::Allocate(TypeKind::kBigint, rows.size());
    for (size_t i = 0; i < rows.size(); ++i) positions.data<int64_t>()[i] = Position(within.data<int64_t>()[i]);
    return positions;
  }

  // A cut is its own seam, except inside a file whose reader guesses.
  std::optional<Seams> seams() const override { return Seams{BeginSeam(), seams_.end}; }

 private:
  struct OpenFile {
    uint32_t index = 0;
    Range units;
    std::unique_ptr<InputFile> file;
    std::optional<RangeTracker> range;
    std::optional<ReadContext> context;
    std::unique_ptr<Reader> reader;
  };

  // Into what the format reads, and what the folders' names answer.
  void DivideRequest() {
    const size_t stored_fields = scan_.decoder_.schema().size();
    Layout key_layout;
    Batch keys{.rows = pruned_.size()};
    for (const ScanColumn& column : request_.columns) {
      stored_index_.push_back(stored_.columns.size());
      if (column.field < stored_fields) {
        stored_.columns.push_back(column);
      } else {
        key_layout.push_back(column.column);
        keys.columns.push_back(scan_.keys_[column.field - stored_fields].Slice(first_file_, keys.rows));
      }
    }
    for (const ExprPtr& filter : request_.filters) {
      const size_t key_columns = CountColumnsIn(*filter, key_layout);
      if (key_columns == 0) {
        stored_.filters.push_back(filter);
      } else if (key_columns == ColumnsOf(*filter).size() && TraitsOf(*filter).deterministic) {
        Prune(filter, key_layout, keys);
      }
    }
  }

  void Prune(const ExprPtr& filter, const Layout& layout, const Batch& keys) {
    std::vector<uint32_t> kept;
    RowErrors errors;
    Evaluator(filter, layout).Select(keys, kept, errors);
    std::vector<bool> wanted(keys.rows);
    for (const uint32_t file : kept) wanted[file] = true;
    for (const RowError& error : errors) wanted[error.row] = true;
    for (size_t file = 0; file < keys.rows; ++file) pruned_[file] = pruned_[file] || !wanted[file];
  }

  bool OpenNextFile() {
    for (; next_file_ < scan_.files_.count(); ++next_file_) {
      const Range units{scan_.starts_[next_file_], scan_.starts_[next_file_ + 1]};
      const int64_t first = std::max(begin_, units.begin);
      if (context_.range.Claim(first + 1) <= first) break;
      const bool owns_start = first == units.begin;
      if (pruned_[next_file_ - first_file_]) {
        if (owns_start) ++context_.counters["files skipped by partition"];
      } else if (owns_start || scan_.IsSplittable(next_file_)) {
        Open(next_file_++, units);
        return true;
      }
      seams_.end = context_.range.Claim(units.end);
    }
    return false;
  }

  void Open(size_t index, Range units) {
    OpenFile& open = current_.emplace();
    open.index = static_cast<uint32_t>(index);
    open.units = units;
    open.file = scan_.files_.Open(index);
    std::optional<int64_t> known_seam;
    if (scan_.IsSplittable(index)) {
      open.range.emplace(context_.range, units);
      if (begin_ > units.begin && context_.known_seam) known_seam = *context_.known_seam - units.begin;
    } else {
      context_.range.Claim(units.end);
      open.range.emplace(Range{0, std::max<int64_t>(open.file->size(), 1)}).Claim(INT64_MAX);
    }
    open.context.emplace(*open.range, known_seam, context_.memory, context_.counters);
    open.reader = scan_.decoder_.Open(*open.file, stored_, *open.context);
  }

  void CloseFile() {
    const Range units = current_->units;
    seams_ = {BeginSeam(), context_.range.Claim(units.end)};
    if (const std::optional<Seams> guessed = GuessedSeams(); guessed && seams_.end < units.end) {
      seams_.end = units.begin + guessed->end;
    }
    current_.reset();
  }

  std::optional<Seams> GuessedSeams() const {
    const bool is_cut = current_ && current_->reader && scan_.IsSplittable(current_->index);
    return is_cut ? current_->reader->seams() : std::nullopt;
  }

  int64_t BeginSeam() const {
    const std::optional<Seams> guessed = GuessedSeams();
    return guessed && begin_ > current_->units.begin ? current_->units.begin + guessed->begin : seams_.begin;
  }

  int64_t Position(int64_t within_file) const {
    if (within_file >> scan_.position_bits_ > 0) {
      Throw(ErrorKind::kFailed, "{} is too large to be read with so many other files", current_->file->path());
    }
    return (int64_t{current_->index} << scan_.position_bits_) + within_file;
  }

  const FileScan& scan_;
  const ScanRequest& request_;
  ReadContext context_;
  int64_t begin_;
  ScanRequest stored_;
  std::vector<size_t> stored_index_;  // For each requested column that is no key, its place in `stored_`.
  size_t first_file_ = 0;
  size_t next_file_ = 0;
  std::vector<bool> pruned_;  // From `first_file_` on.
  std::optional<OpenFile> current_;
  Seams seams_;
};

FileScan::FileScan(const Listing& listing, const FileFormat& format, const FileDecoder& decoder)
    : listing_(listing),
      decoder_(decoder),
      files_(listing, format),
      starts_{0},
      position_bits_(std::min<int>(kBitsWithinFile, kBitsWithinSource - std::bit_width(listing.files.size()))) {
  for (const ListedFile& file : listing.files) starts_.push_back(units() + std::max<int64_t>(file.entry.size, 1));
  if (listing.files.size() == 1 && !IsSplittable(0)) starts_.back() = 1;
  for (size_t key = 0; key < listing.keys.size(); ++key) keys_.push_back(KeyColumn(listing, key));
}

bool FileScan::IsSplittable(size_t file) const {
  return decoder_.splittable() && listing_.encoding.empty() && listing_.files[file].compression == Compression::kNone;
}

size_t FileScan::FileAt(int64_t unit) const { return std::ranges::upper_bound(starts_, unit) - starts_.begin() - 1; }

std::unique_ptr<Reader> FileScan::Open(const ScanRequest& request, const ReadContext& context) const {
  return std::make_unique<RangeReader>(*this, request, context);
}

std::vector<RowOrigin> FileScan::Locate(std::span<const int64_t> positions) const {
  std::vector<RowOrigin> origins;
  while (origins.size() < positions.size()) {
    const int64_t index = positions[origins.size()] >> position_bits_;
    std::vector<int64_t> within;
    for (size_t i = origins.size(); i < positions.size() && positions[i] >> position_bits_ == index; ++i) {
      within.push_back(positions[i] - (index << position_bits_));
    }
    const auto file = files_.Open(index);
    std::vector<RowOrigin> found = decoder_.Locate(*file, within);
    SLUICE_CHECK(found.size() == within.size());
    for (RowOrigin& origin : found) {
      origin.file = file->path();
      origins.push_back(std::move(origin));
    }
  }
  return origins;
}

}  // namespace sluice::files
