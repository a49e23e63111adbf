#include "master/spark/inputs.h"

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/csv/table.h"
#include "common/connector/file/file_connector.h"
#include "common/connector/file/source_state.h"
#include "common/connector/typed/typed_decoder.h"
#include "master/spark/spelling.h"

namespace sluice::spark {
namespace {

// Each file is a view of its own, which is what keeps their order.
constexpr size_t kMaxFiles = 256;
constexpr int kPositionBits = 54;

// Spark takes an empty field for its `nullValue`, so one that no file holds tells it from "".
constexpr std::string_view kCsvOptions =
    R"(header true, enforceSchema false, multiLine true, escape '\u0022', nullValue '\u0000NULL', mode 'FAILFAST')";

// Spark passes over such names in silence, and takes a colon for the end of a URL's scheme.
bool IsSeenBySpark(const files::ListedFile& file) {
  const std::string& path = file.entry.path;
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  return file.compression == Compression::kNone && !name.starts_with('_') && !name.starts_with('.') &&
         !name.ends_with("._COPYING_") && path.find(':') == std::string::npos;
}

bool IsPlain(const files::Listing& listing) {
  return !listing.s3 && listing.encoding.empty() && listing.keys.empty() && listing.files.size() <= kMaxFiles &&
         std::ranges::all_of(listing.files, IsSeenBySpark);
}

bool IsPlain(const Field& field) {
  return IsQuotable(field.name) && field.type.origin().empty() &&
         std::ranges::all_of(field.type.fields(), [&](const Field& part) {
           return IsPlain(field.type.is(TypeKind::kList) ? Field{"element", part.type} : part);
         });
}

bool IsPlain(const csv::Table& table) {
  const csv::Layout& layout = table.first_layout;
  return layout.dialect.quote == '"' && !layout.dialect.escape && !layout.dialect.padded && !layout.preamble.empty() &&
         layout.title_lines == 0 && layout.unnamed_tail == 0 && !layout.quotes_everything &&
         table.options.nulls.empty() && !table.options.keep_empty_rows &&
         table.options.total_row != csv::OddRow::kSkip && table.options.units_row != csv::OddRow::kSkip &&
         std::ranges::all_of(table.columns,
                             [](const csv::TableColumn& column) { return DescribeSpelling(column.reading).empty(); });
}

// "USING ... OPTIONS (...", before the path; nothing if Spark has no such reader.
std::optional<std::string> ReaderOf(const files::SourceState& state, const Source& source) {
  const std::string& format = state.listing.format;
  if (format == "parquet") return "USING parquet OPTIONS (";
  if (format == "jsonl" && source.Guesses().empty()) return "USING json OPTIONS (mode 'FAILFAST', ";
  if (format != "csv" && format != "tsv") return std::nullopt;
  const auto table = Decode<csv::Table>(state.decoder);
  if (!IsPlain(table)) return std::nullopt;
  return Format("USING csv OPTIONS ({}, sep {}, ", kCsvOptions, TextLiteral(table.first_layout.dialect.delimiter));
}

}  // namespace

std::optional<InputFiles> FilesOf(const ReadSpec& read, const ColumnSet& wanted) {
  const Source& source = *read.source;
  const ConnectorSpec spec = source.spec();
  if (spec.connector != kFileConnector) return std::nullopt;
  const auto state = Decode<files::SourceState>(spec.state);
  const std::optional<std::string> reader = ReaderOf(state, source);
  if (!reader || !IsPlain(state.listing)) return std::nullopt;

  const bool parquet = state.listing.format == "parquet";
  const bool by_name = parquet || state.listing.format == "jsonl";
  std::vector<std::string> columns;
  for (size_t index = 0; index < read.fields.size(); ++index) {
    const Field& field = source.schema()[index];
    const bool used = Contains(wanted, read.fields[index]);
    if (!used && by_name) continue;
    if (!IsPlain(field) || (parquet && IsDeclared(state.decoder, index))) return std::nullopt;
    columns.push_back(QuotedName(field.name) + " " + TypeName(used ? field.type : TypeKind::kText));
  }
  if (columns.empty()) columns.emplace_back("`no column` INT");

  InputFiles files{.exact = parquet};
  for (const files::ListedFile& file : state.listing.files) {
    files.tables.push_back(Format("({})\n{}{})", Join(columns), *reader, PathOption(file.entry.path)));
  }
  return files;
}

// Spark numbers rows by partition, and the partitions of a single file follow its bytes.
std::string PositionIn(size_t file) { return Format("{}L + monotonically_increasing_id()", file << kPositionBits); }

std::string PathOption(const std::string& path) {
  std::string pattern = "file:";
  for (const char character : path) {
    if (std::string_view("{}[]*?\\").find(character) != std::string_view::npos) pattern += '\\';
    pattern += character;
  }
  return "path " + TextLiteral(pattern);
}

}  // namespace sluice::spark
