#include "master/parse/parameters.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/activity/step.h"
#include "common/base/strings.h"
#include "master/parse/script_outline.h"

namespace sluice {
namespace {

constexpr std::string_view kEnvironmentPrefix = "env:";
constexpr size_t kMaxFilledBytes = 16 << 20;

// The keys under which values are SQL.
bool HoldsSql(const std::string& key) {
  return key == "filter" || key == "derive" || key == "check" || key == "values" || key == "sort" ||
         key == "order_by" || key == "sql" || key == "query";
}

std::vector<std::string> KeysOf(const std::map<std::string, std::string>& values) {
  std::vector<std::string> keys;
  for (const auto& entry : values) keys.push_back(entry.first);
  return keys;
}

// As ${name}, or in SQL as $name or getvariable('name').
bool Mentions(std::string_view text, const std::string& name) {
  for (size_t at = text.find("$" + name); at != std::string_view::npos; at = text.find("$" + name, at + 1)) {
    const std::string_view after = text.substr(at + 1 + name.size());
    if (after.empty() || !(absl::ascii_isalnum(after[0]) || after[0] == '_')) return true;
  }
  return absl::StrContains(text, "${" + name + "}") || absl::StrContainsIgnoreCase(text, "getvariable('" + name + "')");
}

// The size of the SQL comment that starts the text, if one does.
size_t CommentSize(std::string_view text) {
  if (text.starts_with("--")) return std::min(text.find('\n'), text.size());
  return text.starts_with("/*") ? std::min(text.find("*/", 2), text.size() - 2) + 2 : 0;
}

}  // namespace

Parameters::Parameters(const Submission& submission, const Option* defaults, Diagnostics& diagnostics)
    : submission_(submission), diagnostics_(diagnostics), values_(submission.params) {
  std::vector<std::string> declared;
  if (defaults != nullptr) {
    diagnostics.Attempt(defaults->location, [&] {
      for (const Option& item : defaults->AsMap()) {
        declared.push_back(item.key);
        if (values_.contains(item.key)) continue;
        const auto fill = [&] { values_.emplace(item.key, Filled(item.AsText(), item.location)); };
        if (!diagnostics.Attempt(item.location, fill)) broken_.insert(item.key);
      }
    });
  }
  for (const auto& [name, value] : submission.params) {
    if (std::ranges::find(declared, name) == declared.end() && !Mentions(submission.workflow.text, name) &&
        !Mentions(submission.connections.text, name)) {
      diagnostics.Report({}, Format("the workflow has no parameter {}{}", Quoted(name), DidYouMean(name, declared)));
    }
  }
}

void Parameters::Fill(Option& tree, bool is_sql) {
  for (Option& item : tree.items) Fill(item, is_sql || HoldsSql(item.key));
  if (tree.text.find("${") == std::string::npos) return;
  if (!diagnostics_.Attempt(tree.location, [&] { tree.text = Filled(tree.text, tree.location, is_sql); })) {
    unfilled_.insert(tree.location);
  }
}

std::string Parameters::Filled(std::string_view text, Location location, bool is_sql) {
  std::string filled;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (const size_t comment = is_sql && quote == 0 ? CommentSize(text.substr(at)) : 0; comment > 0) {
      filled += text.substr(at, comment);
      at += comment - 1;
    } else if (text.substr(at, 3) == "$${") {
      filled += "${";
      at += 2;
    } else if (text.substr(at, 2) == "${") {
      const Location place{location.line, location.column + static_cast<int32_t>(at)};
      const size_t end = text.find('}', at);
      if (end == std::string_view::npos)
        throw Mistake(place, "this ${ has no }; write $${ for the characters themselves");
      const std::string& value = ValueOf(std::string(text.substr(at + 2, end - at - 2)), place);
      filled_bytes_ += value.size();
      if (filled_bytes_ > kMaxFilledBytes) {
        throw Mistake(place, Format("the parameters add more than {} MB to the workflow", kMaxFilledBytes >> 20));
      }
      filled += quote == 0 ? value : absl::StrReplaceAll(value, {{std::string(1, quote), std::string(2, quote)}});
      at = end;
    } else {
      filled += text[at];
      const bool is_quote = text[at] == '\'' || text[at] == '"';
      if (is_sql && is_quote && (quote == 0 || quote == text[at])) quote = quote == 0 ? text[at] : '\0';
    }
  }
  return filled;
}

void Parameters::RequireFilled(const Option& tree) const {
  if (unfilled_.empty()) return;
  if (tree.is_scalar() && unfilled_.contains(tree.location)) throw FollowingMistake();
  for (const Option& item : tree.items) RequireFilled(item);
}

const std::string& Parameters::ValueOf(const std::string& name, Location location) const {
  if (name.starts_with(kEnvironmentPrefix)) {
    const std::string variable = name.substr(kEnvironmentPrefix.size());
    const auto found = submission_.environment.find(variable);
    if (found != submission_.environment.end()) return found->second;
    throw Mistake(location, Format("the environment variable {} is not set", Quoted(variable)));
  }
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (broken_.contains(name)) throw FollowingMistake();
  const bool seems_variable = std::ranges::none_of(name, absl::ascii_islower) && !FindName(KeysOf(values_), name);
  const std::string hint = seems_variable ? Format("; a variable of the environment is ${{env:{}}}", name)
                                          : DidYouMean(name, KeysOf(values_));
  throw Mistake(location, Format("unknown parameter {} (give it a default {}, or pass -p {}=VALUE){}", Quoted(name),
                                 IsScript(submission_.workflow) ? "with SET VARIABLE" : "under 'params'", name, hint));
}

}  // namespace sluice
