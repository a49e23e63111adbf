#include "common/wire/catalog.h"

#include "common/text/json_writer.h"

namespace sluice {

void WriteView(const View& view, JsonWriter& json) {
  json.Object([&] {
    json.Member("name", view.name);
    json.Member("level", view.level);
    json.Member("source", view.source);
    json.Member("storage", view.storage);
    json.Member("description", view.description);
    json.Member("parameters", view.parameters);
    json.Key("columns").Array(view.columns, [&](const auto& column) {
      json.Object([&] {
        json.Member("name", column.first);
        json.Member("type", column.second);
      });
    });
    json.Member("views", view.views);
    json.Member("connections", view.connections);
    if (!view.used_by.empty()) json.Member("used_by", view.used_by);
  });
}

}  // namespace sluice
