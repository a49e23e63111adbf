#include "master/compile/describe_view.h"

#include "common/base/codec.h"
#include "master/catalog/catalog.h"
#include "master/parse/views.h"
#include "master/parse/yaml_workflow.h"

namespace sluice {

View DescribeView(const AddViewRequest& request, const CompileContext& context) {
  View view = HeadingOf(request);
  const std::map<std::string, std::string> pending = {{ViewKey(view.name), Encode(view)},
                                                      {ViewDefinitionKey(view.name), Encode(request.definition)}};
  const auto read_record = [&](const std::string& key) {
    return pending.contains(key) ? std::optional(pending.at(key)) : context.read_record(key);
  };
  const Submission use{.workflow = {.name = "sluice views add",
                                    .text = Format("datasets:\n  added:\n    view: {}\n", view.name),
                                    .is_generated = true},
                       .purpose = Purpose::kPreview,
                       .preview_dataset = "added"};
  BindYamlWorkflow(use, {}, context.now_microseconds, {Rights::Admin(), read_record, &view});
  return view;
}

}  // namespace sluice
