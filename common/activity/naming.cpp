// The steps that only choose and name columns, and so add no activity: select, drop and rename.

#include <set>

#include "common/activity/step.h"

namespace sluice {
namespace {

void BindSelect(StepContext& context, Relation& relation, const Option& option) {
  relation.columns = context.Columns(relation, option);
}

void BindDrop(StepContext& context, Relation& relation, const Option& option) {
  std::set<std::string> dropped;
  for (const Option& name : option.AsList()) {
    context.Attempt(name.location, [&] { dropped.insert(context.Column(relation, name).name); });
  }
  std::erase_if(relation.columns, [&](const ColumnRef& column) { return dropped.contains(column.name); });
  if (relation.columns.empty()) option.Fail("this drops every column; keep at least one");
}

// All at once, so that two columns can exchange their names.
void BindRename(StepContext& context, Relation& relation, const Option& option) {
  std::map<size_t, const Option*> new_names;
  context.ForEach(option.AsMap(), [&](const Option& item) {
    if (item.AsText().empty()) item.Fail("a column needs a name");
    if (!new_names.emplace(context.FindKey(relation, item), &item).second) {
      throw Mistake(item.key_location, "this column is renamed twice");
    }
  });
  Layout taken;
  for (size_t place = 0; place < relation.columns.size(); ++place) {
    if (!new_names.contains(place)) taken.push_back(relation.columns[place]);
  }
  for (const auto& [place, name] : new_names) {
    RequireNewName(taken, name->text, name->location, "drop or rename that one first");
    relation.columns[place].name = name->text;
    taken.push_back(relation.columns[place]);
  }
}

}  // namespace

extern const Step kSelectStep{.name = "select", .help = "Keeps these columns, in this order.", .bind = BindSelect};
extern const Step kDropStep{.name = "drop", .help = "Removes columns.", .bind = BindDrop};
extern const Step kRenameStep{.name = "rename", .help = "Gives columns other names.", .bind = BindRename};

}  // namespace sluice
