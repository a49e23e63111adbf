#include "master/parse/sql_inputs.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/expr/function.h"
#include "master/parse/datasets.h"
#include "master/sql/file_options.h"
#include "master/sql/query_parser.h"

namespace sluice {
namespace {

// Wherever they stand.
bool SameOptions(const Option& left, const Option& right) {
  return left.key == right.key && left.text == right.text && std::ranges::equal(left.items, right.items, SameOptions);
}

std::string PlaceOf(const Option& read) {
  if (const Option* table = read.Find("table"); table != nullptr && read.Find("connection") != nullptr) {
    return read.Get("connection").text + "." + table->text;
  }
  const std::span<const Option> paths = read.Get("path").AsList();
  return paths.empty() ? "no file" : paths[0].text.substr(paths[0].text.rfind('/', paths[0].text.size() - 2) + 1);
}

}  // namespace

class SqlInputs::Catalog : public sql::Catalog {
 public:
  Catalog(SqlInputs& inputs, DatasetBinder& binder) : inputs_(inputs), binder_(binder) {}

  Draft& draft() override { return binder_.draft(); }
  sql::Variables& variables() override { return inputs_; }
  bool may_read_again() const override { return !inputs_.has_rejects_; }

  Relation Table(const sql::Name& name) override {
    const Option written = sql::TextOption(name.text, name.location);
    if (name.text.find('.') == std::string::npos || (!inputs_.is_script_ && binder_.Has(name.text))) {
      return binder_.Table(written);
    }
    // A file's name in double quotes.
    Option read = sql::MapOption(name.location);
    sql::AddOption(read, "path", written);
    return Read(read);
  }

  Relation Read(const Option& read) override {
    const auto& [name, kept] = inputs_.NamedRead(binder_, read);
    return binder_.Source(name, kept);
  }

 private:
  SqlInputs& inputs_;
  DatasetBinder& binder_;
};

Relation SqlInputs::Bind(DatasetBinder& binder, const std::string& dataset, const Option& text) {
  Catalog catalog(*this, binder);
  if (const sql::Statement* statement = script_.StatementOf(dataset)) {
    return sql::AddQuery(catalog, *statement->query, statement->columns);
  }
  sql::QueryPtr& query = queries_[dataset];
  if (query == nullptr) query = sql::ParseQuery(text.AsText(), text.location);
  return sql::AddQuery(catalog, *query);
}

ExprPtr SqlInputs::Parameter(const sql::Name& name) {
  const std::string& text = parameters_.ValueOf(name.text, name.location);
  const Type type = script_.TypeOf(name.text);
  // A number keeps all its digits, however many the default has.
  if (type.is_numeric() && !type.is_floating() && !text.empty() &&
      text.find_first_not_of("-.0123456789") == std::string::npos) {
    ExprPtr number = sluice::Bind(*ParseExpression(text, name.location), {});
    if (CommonType(number->type, type) != type) return number;
  }
  ExprPtr value = MakeCast(MakeLiteral(Value::OfText(text)), type);
  if (expr::IsLiteral(*value)) return value;
  throw Mistake(name.location, Format("the parameter {} is {} like its default, and cannot be {}", Quoted(name.text),
                                      type.ToString(), Quoted(text)));
}

// YAML's values have been filled in already.
std::string SqlInputs::Filled(const std::string& text, Location location) {
  return is_script_ ? parameters_.Filled(text, {location.line, location.column + 1}) : text;
}

const std::pair<const std::string, Option>& SqlInputs::NamedRead(const DatasetBinder& binder, const Option& read) {
  const std::string place = PlaceOf(read);
  std::string name = place;
  for (int number = 2;; name = Format("{} ({})", place, number++)) {
    if (binder.Has(name)) continue;
    const auto [entry, is_new] = reads_.emplace(name, read);
    if (!is_new && !SameOptions(entry->second, read)) continue;
    // For a script, what counts is whether any reading comes after a writing.
    entry->second.location = std::max(entry->second.location, read.location);
    return *entry;
  }
}

}  // namespace sluice
