#include "master/web/site.h"

#include "common/base/codec.h"
#include "common/text/json_writer.h"
#include "common/wire/catalog.h"
#include "common/wire/requests.h"
#include "common/wire/status_json.h"
#include "master/web/metrics.h"
#include "master/web/page.h"

namespace sluice {
namespace {

constexpr std::string_view kApiPrefix = "/api/";
constexpr std::string_view kJobPrefix = "/api/jobs/";
constexpr const char* kJsonType = "application/json";

HttpResponse Problem(HttpResponse::Status status, std::string_view message) {
  JsonWriter json;
  json.Object([&] { json.Member("error", message); });
  return {status, json.Take(), kJsonType};
}

std::string ViewsJson(const std::vector<View>& views) {
  JsonWriter json;
  json.Array(views, [&](const View& view) { WriteView(view, json); });
  return json.Take();
}

// Each path is a request that a command could make, so the master refuses the page what it would refuse the command.
class Api {
 public:
  Api(MasterService& master, std::string public_key) : master_(master), public_key_(std::move(public_key)) {}

  HttpResponse Get(const std::string& path) const {
    if (path == "/api/jobs") return Ask(JobsRequest{}, JobsJson);
    if (path.starts_with(kJobPrefix)) return Ask(StatusRequest{path.substr(kJobPrefix.size())}, JobJson);
    if (path == "/api/workers") return Ask(WorkersRequest{}, WorkersJson);
    if (path == "/api/cache") return Ask(CacheListRequest{}, CacheJson);
    if (path == "/api/views") return Ask(ListViewsRequest{}, ViewsJson);
    return Problem(HttpResponse::kNotFound, "there is no such path");
  }

 private:
  template <typename Kind>
  HttpResponse Ask(const Kind& request, std::string (*to_json)(const typename Kind::Answer&)) const {
    const Reply reply = master_.AskAs(public_key_, {.kind = std::string(Kind::kKind), .body = Encode(request)});
    if (!reply.error) return {.body = to_json(Decode<typename Kind::Answer>(reply.body)), .content_type = kJsonType};
    return Problem(reply.error == ErrorKind::kUsage ? HttpResponse::kNotFound : HttpResponse::kForbidden, reply.body);
  }

  MasterService& master_;
  const std::string public_key_;
};

HttpResponse Get(MasterService& master, const std::string& path, const std::string& token) {
  if (!path.starts_with(kApiPrefix))
    return PageFile(path).value_or(HttpResponse{HttpResponse::kNotFound, "not found\n"});
  const std::optional<std::string> public_key = master.SignedIn(token);
  if (!public_key) return Problem(HttpResponse::kUnauthorized, "this needs a valid token; `sluice ui` gives one");
  return Api(master, *public_key).Get(path);
}

}  // namespace

HttpSite MasterSite(MasterService& master) {
  const auto metrics = std::make_shared<MasterMetrics>(master.EndedJobs());
  master.OnJobEnded([metrics](const JobStatus& job) { metrics->CountEnded(job); });
  const auto is_ready = [&master] {
    master.Look();  // Throws unless the loop is turning.
    return true;
  };
  return {[&master, metrics] { return metrics->Collect(master.Look()); }, is_ready,
          [&master](const std::string& path, const std::string& token) { return Get(master, path, token); }};
}

}  // namespace sluice
