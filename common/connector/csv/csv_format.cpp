#include "common/connector/csv/csv_format.h"

#include <algorithm>

#include "common/base/codec.h"
#include "common/base/strings.h"
#include "common/connector/csv/reader.h"
#include "common/connector/csv/writer.h"
#include "common/text/table_options.h"

namespace sluice {
namespace csv {
namespace {

using Shape = OptionSpec::Shape;

constexpr std::string_view kOddRowChoices = "reject|skip|keep";

constexpr OptionSpec kReadOptions[] = {
    {"delimiter", Shape::kText, "What stands between fields. By default a comma, semicolon, tab or bar is recognised."},
    {"quote", Shape::kText,
     "The character around a field that holds delimiters or line ends, or `none`. By default \"."},
    {"escape", Shape::kText, "The character that makes a quote after it plain text. By default a quote is doubled."},
    {"header", Shape::kBool, "Whether the first row names the columns."},
    {"skip", Shape::kInteger, "The lines above the header. By default a title is recognised."},
    {"nulls", Shape::kList, "Words that stand for NULL, besides the empty field."},
    {"decimal", Shape::kChoice, "The decimal mark. By default the values tell.", ".|,"},
    {"date_format", Shape::kText, "How dates are spelled, such as %d/%m/%Y. By default the values tell."},
    {"empty_rows", Shape::kChoice, "What becomes of a row without any value.", "skip|keep"},
    {"total_row", Shape::kChoice, "What becomes of a last row like `Total,,26.50`.", kOddRowChoices},
    {"repeated_header", Shape::kChoice, "What becomes of a row that repeats the header.", kOddRowChoices},
    {"units_row", Shape::kChoice, "What becomes of a first row like `,kg,EUR`.", kOddRowChoices},
};

constexpr OptionSpec kWriteOptions[] = {
    {"delimiter", Shape::kText, "The character between fields."},
    {"header", Shape::kBool, "Whether a first row names the columns."},
    {"nulls", Shape::kText, "The word for NULL. By default the field is empty."},
    {"decimal", Shape::kChoice, "The decimal mark.", ".|,"},
    {"spreadsheet", Shape::kBool, "Adds a byte order mark, and an apostrophe before text that would run as a formula."},
};

std::string DelimiterOf(const Option& option) {
  const std::string& text = option.AsText();
  if (text == "\\t" || EqualsIgnoreCase(text, "tab")) return "\t";
  if (text.empty() || std::ranges::any_of(text, IsLineEnd))
    option.Fail("write the delimiter in quotes, as in \";\" or \"\\t\"");
  return text;
}

std::optional<char> CharacterOf(const Option& option) {
  const std::string& text = option.AsText();
  if (text.empty() || EqualsIgnoreCase(text, "none")) return std::nullopt;
  if (text.size() != 1 || IsLineEnd(text.front())) option.Fail("`{}` is one ASCII character, or none", option.key);
  return text.front();
}

Dialect DialectOf(const Option& read, std::string_view default_delimiter) {
  Dialect dialect{std::string(default_delimiter)};
  if (const Option* delimiter = read.Find("delimiter")) dialect.delimiter = DelimiterOf(*delimiter);
  if (const Option* quote = read.Find("quote")) dialect.quote = CharacterOf(*quote);
  if (const Option* escape = read.Find("escape")) dialect.escape = CharacterOf(*escape);
  if (dialect.escape == dialect.quote) dialect.escape.reset();
  dialect.padded = dialect.delimiter.size() == 2 && dialect.delimiter.front() != ' ' && dialect.delimiter.back() == ' ';
  if (dialect.padded) dialect.delimiter.pop_back();
  if (std::ranges::any_of(dialect.delimiter,
                          [&](char part) { return part == dialect.quote || part == dialect.escape; })) {
    read.Fail("`delimiter` must differ from `quote` and `escape`");
  }
  return dialect;
}

ReadOptions ReadOptionsOf(const Option& read, std::string_view default_delimiter, const Schema& declared) {
  ReadOptions options{.dialect = DialectOf(read, default_delimiter), .declared_names = NamesOf(declared)};
  options.has_delimiter = read.Find("delimiter") != nullptr || default_delimiter != ",";
  if (const Option* header = read.Find("header")) options.header = header->AsBool();
  if (const Option* skip = read.Find("skip")) {
    options.skip = skip->AsInteger();
    if (options.skip < 0) skip->Fail("`skip` is a number of lines, from 0");
  }
  if (const Option* nulls = read.Find("nulls")) {
    for (const Option& word : nulls->AsList()) options.nulls.push_back(word.AsText());
  }
  const auto fate_of = [&](std::string_view name) {
    const Option* option = read.Find(name);
    return option != nullptr ? std::optional(static_cast<OddRow>(option->AsChoice(kOddRowChoices))) : std::nullopt;
  };
  options.total_row = fate_of("total_row").value_or(OddRow::kReject);
  options.repeated_header = fate_of("repeated_header");
  options.units_row = fate_of("units_row").value_or(OddRow::kReject);
  if (const Option* empty_rows = read.Find("empty_rows"))
    options.keep_empty_rows = empty_rows->AsChoice("skip|keep") == 1;
  return options;
}

class CsvDecoder final : public FileDecoder {
 public:
  explicit CsvDecoder(Table table) : table_(std::move(table)) {}

  std::string state() const override { return Encode(table_); }
  const Schema& schema() const override { return table_.schema; }
  bool CanFail(size_t field) const override { return !table_.schema[field].type.is(TypeKind::kText); }
  bool SeemsEmpty(size_t field) const override {
    return !table_.columns[field].is_declared && table_.columns[field].guess.empty();
  }
  std::optional<TextAlternative> Alternative(size_t field) const override { return AlternativeOf(table_, field); }
  double rows() const override { return table_.rows; }
  bool splittable() const override { return true; }

  std::vector<std::string> Guesses() const override {
    const Layout& layout = table_.first_layout;
    std::vector<std::string> guesses;
    if (!table_.options.has_delimiter && layout.names.size() > 1) {
      const std::string delimiter = layout.dialect.delimiter == "\t" ? "\\t" : layout.dialect.delimiter;
      guesses.push_back(Format("delimiter \"{}{}\"", delimiter, layout.dialect.padded ? " " : ""));
    }
    if (!table_.options.skip && layout.title_lines > 0) {
      guesses.push_back(
          Format("{} title line{} above the header", layout.title_lines, layout.title_lines == 1 ? "" : "s"));
    }
    for (size_t field = 0; field < table_.columns.size(); ++field) {
      const std::string spelling = DescribeSpelling(table_.columns[field].reading);
      if (!spelling.empty()) guesses.push_back(Format("column {}: {}", Quoted(table_.schema[field].name), spelling));
    }
    return guesses;
  }

  std::unique_ptr<Reader> Open(InputFile& file, const ScanRequest& request, const ReadContext& context) const override {
    return OpenReader(table_, file, request, context);
  }

  std::vector<RowOrigin> Locate(InputFile& file, std::span<const int64_t> positions) const override {
    return LocateRecords(table_, file, positions);
  }

 private:
  Table table_;
};

template <char kDelimiter>
std::unique_ptr<FileDecoder> BindDecoder(const Option& read, const FileSet& files, const Schema& declared,
                                         std::span<const std::string> hints) {
  ReadOptions options = ReadOptionsOf(read, std::string(1, kDelimiter), declared);
  return std::make_unique<CsvDecoder>(BindTable(read, std::move(options), RulesOf(read), files, declared, hints));
}

std::unique_ptr<FileDecoder> OpenDecoder(std::string_view state) {
  return std::make_unique<CsvDecoder>(Decode<Table>(state));
}

WriteOptions WriteOptionsOf(const Option& write, char default_delimiter, const Schema& schema) {
  WriteOptions options{NamesOf(schema), default_delimiter};
  if (const Option* delimiter = write.Find("delimiter")) {
    const std::string text = DelimiterOf(*delimiter);
    if (text.size() != 1 || text == "\"") delimiter->Fail("a target's delimiter is one ASCII character, and no quote");
    options.delimiter = text.front();
  }
  if (const Option* header = write.Find("header")) options.header = header->AsBool();
  if (const Option* nulls = write.Find("nulls")) {
    options.null = nulls->AsText();
    if (options.null.find_first_of(std::string("\"\r\n") + options.delimiter) != std::string::npos) {
      nulls->Fail("the word for NULL cannot hold a delimiter, quote or line end");
    }
  }
  if (const Option* decimal = write.Find("decimal")) options.decimal_mark = DecimalMarkOf(*decimal);
  if (const Option* spreadsheet = write.Find("spreadsheet")) options.spreadsheet = spreadsheet->AsBool();
  return options;
}

template <char kDelimiter>
std::unique_ptr<FileEncoder> BindEncoder(const Option& write, const Schema& schema) {
  return MakeEncoder(WriteOptionsOf(write, kDelimiter, schema));
}

std::unique_ptr<FileEncoder> OpenEncoder(std::string_view state) { return MakeEncoder(Decode<WriteOptions>(state)); }

template <char kDelimiter>
constexpr FileFormat DelimitedFormat(std::string_view name, std::string_view extensions) {
  return {name,          extensions,
          false,         kReadOptions,
          kWriteOptions, BindDecoder<kDelimiter>,
          OpenDecoder,   BindEncoder<kDelimiter>,
          OpenEncoder};
}

}  // namespace
}  // namespace csv

const FileFormat& CsvFormat() {
  static constexpr FileFormat kFormat = csv::DelimitedFormat<','>("csv", "csv|txt");
  return kFormat;
}

const FileFormat& TsvFormat() {
  static constexpr FileFormat kFormat = csv::DelimitedFormat<'\t'>("tsv", "tsv|tab");
  return kFormat;
}

}  // namespace sluice
