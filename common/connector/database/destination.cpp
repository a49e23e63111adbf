#include "common/connector/database/destination.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/database/database.h"
#include "common/connector/database/fit.h"
#include "common/connector/declared.h"
#include "common/text/parse.h"

namespace sluice {
namespace database {
namespace {

constexpr std::string_view kModes = "append|replace|upsert|scd2";
constexpr std::string_view kNewColumns = "fail|add|ignore";
constexpr std::string_view kMissing = "keep|close";
constexpr std::string_view kValidityNames[] = {"valid_from", "valid_to"};

enum class NewColumns : uint8_t { kFail, kAdd, kIgnore };

constexpr OptionSpec kWriteOptions[] = {
    {"mode", OptionSpec::Shape::kChoice, "What becomes of the table's rows; append by default.", kModes},
    {"key", OptionSpec::Shape::kList,
     "For upsert and scd2: the columns that identify a row; the primary key by default."},
    {"latest_by", OptionSpec::Shape::kText, "Of input rows with one key, the one with the highest value here wins."},
    {"new_columns", OptionSpec::Shape::kChoice, "For columns that the table lacks; fail by default.", kNewColumns},
    {"missing", OptionSpec::Shape::kChoice, "For scd2: whether a key that is not in the input ends; keep by default.",
     kMissing},
    {"as_of", OptionSpec::Shape::kText, "For scd2: the date or time of the snapshot; that of the run by default."},
};

TableFacts Survey(const Option& write, Destination& destination) {
  destination.table = TableNameOf(write);
  if (const auto file = destination.dialect().FileOf(destination.endpoint.url);
      file && access(file->c_str(), F_OK) != 0) {
    return {};
  }
  const auto connection = destination.endpoint.Connect(Access::kRead);
  const FoundTable found = FindTable(*connection, destination.table);
  destination.table = found.table;
  destination.exists = found.exists;
  return found.exists ? connection->DescribeTable(found.table) : TableFacts{};
}

// Places among the input's columns.
std::vector<size_t> KeysOf(const Option& write, const Destination& destination, std::span<const std::string> names,
                           const TableFacts& facts) {
  std::vector<size_t> keys;
  const Option* given = write.Find("key");
  if (destination.mode != Mode::kUpsert && destination.mode != Mode::kScd2) {
    for (const std::string_view option : {"key", "latest_by"}) {
      if (const Option* stray = write.Find(option))
        stray->Fail("'{}' goes with 'mode: upsert' or 'mode: scd2'", option);
    }
  } else if (given != nullptr) {
    for (const Option& key : given->AsList()) keys.push_back(FindColumn(names, key));
  } else {
    for (const std::string& key : facts.primary_key) {
      if (destination.mode == Mode::kScd2 && EqualsIgnoreCase(key, kValidityNames[0])) continue;
      keys.push_back(FindColumn(names, {.text = key, .location = write.location}));
    }
  }
  if (keys.empty() && destination.mode >= Mode::kUpsert)
    write.Fail("this mode needs 'key': the columns that identify a row");
  return keys;
}

void BindValidity(const Option& write, std::span<const std::string> input_names, const TableFacts& facts,
                  Destination& destination) {
  for (const std::string_view name : kValidityNames) {
    if (FindName(input_names, name)) write.Fail("scd2 fills in {} itself; drop or rename that column", name);
    const auto place = FindName(ColumnNames(facts.columns), name);
    if (destination.exists && !place) write.Fail("{} has no column {}, which scd2 needs", destination.Describe(), name);
    destination.validity.push_back(
        place ? facts.columns[*place]
              : destination.dialect().ColumnFor({std::string(name), TypeKind::kTimestampTz}, 0));
  }
}

int64_t MomentOf(const Option& as_of) {
  RowErrors errors;
  const Column parsed = ParseColumn(Value::OfText(as_of.AsText()).Repeat(1), TypeKind::kTimestampTz, {}, errors);
  if (!errors.empty() || parsed.IsNull(0)) {
    as_of.Fail("'as_of' takes a date or time such as 2026-03-01 or 2026-03-01T02:00:00Z, not {}", Quoted(as_of.text));
  }
  return parsed.data<int64_t>()[0];
}

void BindColumns(const Option& write, const Schema& schema, const TableFacts& facts, std::span<const size_t> keys,
                 Destination& destination) {
  const Option* option = write.Find("new_columns");
  const auto policy = static_cast<NewColumns>(option != nullptr ? option->AsChoice(kNewColumns) : 0);
  const std::vector<std::string> existing = ColumnNames(facts.columns);
  for (uint32_t input = 0; input < schema.size(); ++input) {
    const Field& field = schema[input];
    const bool is_key = std::ranges::count(keys, input) > 0;
    const auto place = FindName(existing, field.name);
    const bool is_new = destination.exists && !place;
    if (is_new && (policy == NewColumns::kFail || is_key)) {
      write.Fail("{} has no column {}{}{}", destination.Describe(), Quoted(field.name),
                 DidYouMean(field.name, existing), is_key ? "" : " (or set 'new_columns' to add or ignore)");
    }
    if (is_new && policy == NewColumns::kIgnore) continue;
    if (field.type.is(TypeKind::kOpaque))
      write.Fail("a database cannot hold the type of {}; drop it", Quoted(field.name));
    WrittenColumn written{
        input, field.type,
        place ? facts.columns[*place] : destination.dialect().ColumnFor(field, is_key ? keys.size() : 0), is_new};
    // A column that takes any number, or anything at all, is given the values as they are.
    if (written.column.vague && written.column.limits.places == INT32_MAX && !written.column.cast_from_text) {
      written.column.type = destination.dialect().ColumnFor(field, 0).type;
    }
    written.column.nullable = written.column.nullable && !is_key;
    destination.dialect().Name(written.column.name);
    destination.columns.push_back(std::move(written));
  }
  if (destination.columns.empty()) write.Fail("{} has none of the columns", destination.Describe());
}

}  // namespace

Destination Destination::Bind(const Option& write, const Schema& schema, Endpoint endpoint) {
  Destination destination{.endpoint = std::move(endpoint)};
  if (const Option* mode = write.Find("mode")) destination.mode = static_cast<Mode>(mode->AsChoice(kModes));
  if (const Option* missing = write.Find("missing")) {
    if (destination.mode != Mode::kScd2) missing->Fail("'missing' goes with 'mode: scd2'");
    destination.closes_missing = missing->AsChoice(kMissing) == 1;
  }
  if (const Option* as_of = write.Find("as_of")) {
    if (destination.mode != Mode::kScd2) as_of->Fail("'as_of' goes with 'mode: scd2'");
    destination.as_of_microseconds = MomentOf(*as_of);
  }
  const TableFacts facts = Survey(write, destination);
  if (!facts.has_transactions) {
    write.Fail(
        "{} has a storage engine without transactions, so a failed load could not be undone; convert it to InnoDB",
        destination.Describe());
  }
  destination.dialect().Table(destination.table);
  const std::vector<std::string> names = NamesOf(schema);
  const std::vector<size_t> keys = KeysOf(write, destination, names, facts);
  BindColumns(write, schema, facts, keys, destination);
  const auto written_at = [&](size_t input) {
    const auto found = std::ranges::find(destination.columns, input, &WrittenColumn::input);
    if (found == destination.columns.end())
      write.Fail("{} has no column {}", destination.Describe(), Quoted(names[input]));
    return static_cast<uint32_t>(found - destination.columns.begin());
  };
  for (const size_t key : keys) destination.keys.push_back(written_at(key));
  if (const Option* latest = write.Find("latest_by")) destination.latest_by = written_at(FindColumn(names, *latest));
  if (destination.mode == Mode::kScd2) BindValidity(write, names, facts, destination);
  const Fitter checks_that_the_types_convert(destination.columns);
  return destination;
}

std::string Destination::ColumnList() const {
  std::vector<std::string> names;
  for (const WrittenColumn& written : columns) names.push_back(dialect().Name(written.column.name));
  return Join(names);
}

}  // namespace database

std::span<const OptionSpec> DatabaseWriteOptions() {
  static const std::vector<OptionSpec> kAll = database::WithEndpointOptions(database::kWriteOptions);
  return kAll;
}

}  // namespace sluice
