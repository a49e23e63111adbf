#include "common/connector/html/html_format.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/strings.h"
#include "common/connector/html/page.h"
#include "common/connector/record/shape.h"
#include "common/connector/xml/element_decoder.h"
#include "common/text/table_options.h"

namespace sluice {
namespace html {
namespace {

constexpr size_t kFeedCells = 4096;
constexpr size_t kMaxHeaderRows = 20;
constexpr size_t kMaxListed = 20;

constexpr OptionSpec kReadOptions[] = {
    {"table", OptionSpec::Shape::kText, "The table's number, from 1, or its id. Needed if the page has several."},
    {"header", OptionSpec::Shape::kBool, "Whether the first row names the columns. By default its cells tell."},
    {"nulls", OptionSpec::Shape::kList, "Words that stand for NULL, besides the empty cell."},
    {"decimal", OptionSpec::Shape::kChoice, "The decimal mark. By default the values tell.", ".|,"},
    {"date_format", OptionSpec::Shape::kText, "How dates are spelled, such as %d/%m/%Y. By default the values tell."},
};

// A row's cell for each column, or null. A cell stands in every place that it spans.
using GridRow = std::vector<const Cell*>;

// Lays out a table's rows, in order.
class Grid {
 public:
  Grid(const Table& table, const std::string& path) : table_(table), path_(path) {}

  const GridRow& Lay(const Row& row) {
    if (std::exchange(group_, row.group) != row.group) rows_left_.assign(rows_left_.size(), 0);
    for (size_t column = 0; column < cells_.size(); ++column) {
      if (rows_left_[column] == 0 || --rows_left_[column] == 0) cells_[column] = nullptr;
    }
    size_t column = 0;
    for (const Cell& cell : std::span(table_.cells).subspan(row.cells_begin, row.cells_end - row.cells_begin)) {
      while (column < cells_.size() && cells_[column] != nullptr) ++column;
      Widen(column + cell.column_span, row);
      std::fill_n(cells_.data() + column, cell.column_span, &cell);
      std::fill_n(rows_left_.data() + column, cell.column_span, cell.row_span);
      started_columns_ = std::max(started_columns_, column + 1);
      column += cell.column_span;
    }
    return cells_;
  }

  // So far, without those that cells only span into, as with colspan="100".
  size_t columns() const { return started_columns_; }

 private:
  void Widen(size_t width, const Row& row) {
    if (width > record::kMaxColumns) {
      Throw(ErrorKind::kFailed, "{} line {}: the row is wider than the limit of {} columns", path_, row.line,
            record::kMaxColumns);
    }
    cells_.resize(std::max(width, cells_.size()));
    rows_left_.resize(cells_.size());
  }

  const Table& table_;
  const std::string& path_;
  GridRow cells_;
  std::vector<uint16_t> rows_left_;  // Counting the current one.
  uint32_t group_ = 0;
  size_t started_columns_ = 0;
};

// "2 (id rates; 31 rows; code, name)"
std::string DescribeTables(const Page& page) {
  std::vector<std::string> lines;
  for (const Table& table : std::span(page.tables).first(std::min(page.tables.size(), kMaxListed))) {
    std::vector<std::string> starts;
    for (const Cell& cell : std::span(table.cells).first(std::min<size_t>(table.cells.size(), 3))) {
      starts.push_back(Quoted(page.TextOf(cell)));
    }
    lines.push_back(Format("{} ({}{} rows, starting {})", lines.size() + 1,
                           table.id.empty() ? "" : Format("id {}, ", Quoted(table.id)), table.rows.size(),
                           Join(starts)));
  }
  return Join(lines, "; ");
}

Table& ChooseTable(Page& page, const std::string& selector, const std::string& path) {
  if (page.tables.empty()) Throw(ErrorKind::kFailed, "{} has no table", path);
  if (selector.empty() && page.tables.size() == 1) return page.tables[0];
  for (size_t i = 0; i < page.tables.size(); ++i) {
    if (selector == std::to_string(i + 1)) return page.tables[i];
  }
  for (Table& table : page.tables) {
    if (!table.id.empty() && (selector == table.id || selector == '#' + table.id)) return table;
  }
  Throw(ErrorKind::kUsage, "{} has {}; set `table` to a number or an id: {}", path,
        selector.empty() ? Format("{} tables", page.tables.size()) : "no table " + Quoted(selector),
        DescribeTables(page));
}

class TableStream : public xml::ElementStream {
 public:
  TableStream(InputFile& file, const xml::ElementOptions& options)
      : path_(file.path()),
        page_(ReadPage(file, options.transcoded)),
        table_(ChooseTable(page_, options.selector, path_)),
        grid_(table_, path_) {
    // A foot may be written before the body.
    std::stable_partition(table_.rows.begin(), table_.rows.end(),
                          [](const Row& row) { return row.section != Section::kFoot; });
    Grid measure(table_, path_);
    for (const Row& row : table_.rows) measure.Lay(row);
    width_ = measure.columns();
    for (const std::string& name : UniqueNames(ReadHeader(options.header))) names_.push_back({.key = name});
  }

  bool Feed(const xml::RecordVisitor& visit) override {
    for (size_t cells = 0; cells < kFeedCells && next_row_ < table_.rows.size(); cells += width_ + 1) {
      const Row& row = table_.rows[next_row_++];
      MakeRecord(grid_.Lay(row), row);
      if (record_.text.empty()) {
        ++empty_rows_;
      } else {
        visit(record_);
      }
    }
    return next_row_ < table_.rows.size();
  }

  int64_t bytes_read() const override {
    return page_.bytes * static_cast<int64_t>(next_row_ + 1) / static_cast<int64_t>(table_.rows.size() + 1);
  }
  std::span<const xml::ElementName> columns() const override { return names_; }
  int64_t empty_rows_skipped() const override { return empty_rows_; }
  std::vector<std::string> Guesses() const override { return guesses_; }

 private:
  std::span<const Cell> CellsOf(const Row& row) const {
    return std::span(table_.cells).subspan(row.cells_begin, row.cells_end - row.cells_begin);
  }

  bool IsBlank(const Row& row) const {
    return std::ranges::all_of(CellsOf(row), [&](const Cell& cell) { return page_.TextOf(cell).empty(); });
  }

  bool IsTitle(const Row& row) const {
    return width_ > 1 && CellsOf(row).size() == 1 && CellsOf(row)[0].column_span >= width_;
  }

  // A corner that is left blank may be a td.
  bool HasHeaderCells(const Row& row) const {
    const std::span<const Cell> cells = CellsOf(row);
    const auto fits = [&](const Cell& cell) {
      return cell.is_header || (&cell == cells.data() && page_.TextOf(cell).empty());
    };
    return row.section == Section::kHead || (!IsBlank(row) && std::ranges::all_of(cells, fits));
  }

  // As spreadsheets save them: different words, one for each column.
  bool LooksLikeNames(const Row& row) const {
    std::set<std::string_view> names;
    for (const Cell& cell : CellsOf(row)) {
      TypeGuess guess;
      guess.Add(page_.TextOf(cell), {});
      if (page_.TextOf(cell).empty() || cell.is_header || !guess.is_final()) return false;
      names.insert(page_.TextOf(cell));
    }
    return names.size() == width_;
  }

  // How many rows are no data: the header, with any title above it.
  size_t CountHeaderRows(std::optional<bool> header) {
    const std::span<const Row> rows = std::span(table_.rows).first(std::min(table_.rows.size(), kMaxHeaderRows));
    size_t first = 0;
    while (first < rows.size() && (IsBlank(rows[first]) || IsTitle(rows[first]))) ++first;
    if (header == false || first == rows.size()) return 0;
    const bool has_head = rows[first].section == Section::kHead;
    size_t end = first;
    while (end < rows.size() &&
           (has_head ? rows[end].section == Section::kHead : HasHeaderCells(rows[end]) && !IsTitle(rows[end]))) {
      ++end;
    }
    // A table of nothing but th still has data.
    if (!has_head && end == rows.size()) end = first + 1;
    if (end > first) return end;
    if (!header && !LooksLikeNames(rows[first])) return 0;
    if (!header) guesses_.emplace_back("the first row names the columns (set header: false if it is data)");
    return first + 1;
  }

  // The texts above a column make its name together.
  std::vector<std::string> ReadHeader(std::optional<bool> header) {
    std::vector<std::string> names(width_);
    GridRow above(width_);
    for (const size_t end = CountHeaderRows(header); next_row_ < end; ++next_row_) {
      const GridRow& cells = grid_.Lay(table_.rows[next_row_]);
      if (IsTitle(table_.rows[next_row_])) continue;
      for (size_t column = 0; column < std::min(width_, cells.size()); ++column) {
        if (std::exchange(above[column], cells[column]) == cells[column] || cells[column] == nullptr) continue;
        const std::string_view text = page_.TextOf(*cells[column]);
        if (!text.empty()) (names[column] += names[column].empty() ? "" : " ") += text;
      }
    }
    return names;
  }

  void MakeRecord(const GridRow& cells, const Row& row) {
    record_.line = row.line;
    record_.text.clear();
    record_.elements.assign(1, {});
    for (size_t column = 0; column < std::min(width_, cells.size()); ++column) {
      if (cells[column] == nullptr) continue;
      const auto begin = static_cast<uint32_t>(record_.text.size());
      record_.text += page_.TextOf(*cells[column]);
      if (record_.text.size() > record::kMaxRecordBytes) {
        Throw(ErrorKind::kFailed, "{} line {}: the row is longer than the limit of {} MB", path_, row.line,
              record::kMaxRecordBytes / 1'000'000);
      }
      record_.elements.push_back({&names_[column], static_cast<uint32_t>(record_.elements.size() + 1), begin,
                                  static_cast<uint32_t>(record_.text.size()), false, true});
    }
    record_.elements[0].end = record_.elements.size();
  }

  std::string path_;
  Page page_;
  Table& table_;
  Grid grid_;
  size_t width_ = 0;
  size_t next_row_ = 0;
  std::vector<xml::ElementName> names_;
  std::vector<std::string> guesses_;
  xml::ElementRecord record_;
  int64_t empty_rows_ = 0;
};

std::unique_ptr<xml::ElementStream> OpenTable(InputFile& file, const xml::ElementOptions& options) {
  return std::make_unique<TableStream>(file, options);
}

std::unique_ptr<FileDecoder> BindHtml(const Option& read, const FileSet& files, const Schema& declared,
                                      std::span<const std::string> hints) {
  const Option* table = read.Find("table");
  return xml::BindElements(OpenTable, xml::ElementOptionsOf(read, table != nullptr ? table->AsText() : ""), {}, read,
                           files, declared, hints);
}

}  // namespace
}  // namespace html

const FileFormat& HtmlFormat() {
  static constexpr FileFormat kFormat{
      .name = "html",
      .extensions = "html|htm",
      .read_options = html::kReadOptions,
      .bind_decoder = html::BindHtml,
      .open_decoder = [](std::string_view state) { return xml::OpenElements(html::OpenTable, state); },
  };
  return kFormat;
}

}  // namespace sluice
