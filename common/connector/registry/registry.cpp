#include "common/connector/registry/registry.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/connector/collect/collect.h"
#include "common/connector/database/database.h"
#include "common/connector/mongo/mongo.h"
#include "common/connector/series/series.h"

namespace sluice {
namespace {

// How a ConnectorSpec is opened again. A function is null where the connector has no such side.
struct Connector {
  std::string_view name;
  std::shared_ptr<const Source> (*open_source)(std::string_view state) = nullptr;
  std::shared_ptr<const Target> (*open_target)(std::string_view state) = nullptr;
};

std::shared_ptr<const Source> OpenFilesToRead(std::string_view state) { return OpenFileSource(state, FileFormats()); }
std::shared_ptr<const Target> OpenFilesToWrite(std::string_view state) { return OpenFileTarget(state, FileFormats()); }
std::shared_ptr<const Source> OpenMongoSource(std::string_view state) { return Mongo().open_source(state); }
std::shared_ptr<const Target> OpenMongoTarget(std::string_view state) { return Mongo().open_target(state); }

constexpr Connector kConnectors[] = {
    {kFileConnector, OpenFilesToRead, OpenFilesToWrite},
    {kFolderConnector, nullptr, OpenFilesToWrite},
    {kCollectConnector, nullptr, OpenCollectTarget},
    {kSeriesConnector, OpenSeriesSource, nullptr},
    {kDatabaseConnector, OpenDatabaseSource, OpenDatabaseTarget},
    {kMongoConnector, OpenMongoSource, OpenMongoTarget},
};

const std::string& UrlOf(const Option& name, const BindContext& context) {
  const auto found = context.connections.find(name.AsText());
  if (found == context.connections.end()) {
    if (name.text.find(':') != std::string::npos)
      name.Fail("'connection' takes a name; put the URL under 'connections'");
    std::vector<std::string> names;
    for (const auto& [known, url] : context.connections) names.push_back(known);
    name.Fail("there is no connection {}{}", Quoted(name.text),
              names.empty()
                  ? "; name it under 'connections', in the file of --connections, or by `sluice connections add`"
                  : DidYouMean(name.text, names));
  }
  if (!IsDatabaseUrl(found->second)) {
    name.Fail("the URL of {} must start with postgresql://, mysql://, mongodb:// or sqlite:", Quoted(name.text));
  }
  return found->second;
}

template <typename Function>
auto Open(const ConnectorSpec& spec, Function Connector::* side) {
  const Connector* found = std::ranges::find(kConnectors, spec.connector, &Connector::name);
  if (found == std::end(kConnectors) || found->*side == nullptr) {
    Throw(ErrorKind::kFailed, "this version of sluice has no connector {}", Quoted(spec.connector));
  }
  return (found->*side)(spec.state);
}

}  // namespace

bool IsDatabaseUrl(std::string_view place) { return IsSqlUrl(place) || IsMongoUrl(place); }

std::shared_ptr<const Source> BindSource(const Option& read, const BindContext& context) {
  if (const Option* name = read.Find("connection")) {
    const std::string& url = UrlOf(*name, context);
    return IsMongoUrl(url) ? Mongo().bind_source(read, url, context) : BindDatabaseSource(read, url, context);
  }
  return BindFileSource(read, context, FileFormats());
}

std::shared_ptr<const Target> BindTarget(const Option& write, const Schema& schema, const BindContext& context) {
  if (const Option* name = write.Find("connection")) {
    const std::string& url = UrlOf(*name, context);
    return IsMongoUrl(url) ? Mongo().bind_target(write, schema, url) : BindDatabaseTarget(write, schema, url, context);
  }
  return BindFileTarget(write, schema, context, FileFormats());
}

std::shared_ptr<const Source> OpenSource(const ConnectorSpec& spec) { return Open(spec, &Connector::open_source); }
std::shared_ptr<const Target> OpenTarget(const ConnectorSpec& spec) { return Open(spec, &Connector::open_target); }

}  // namespace sluice
