#include "master/web/page.h"

#include <absl/strings/str_replace.h>

#include <utility>
#include <vector>

#include "common/base/error.h"
#include "common/wire/status_json.h"

namespace sluice {
namespace {

struct File {
  std::string_view name;
  std::string_view content;
};

constexpr File kFiles[] = {
#include "page_files.inc"
};

constexpr const File& kIndex = kFiles[0];

std::string_view TypeOf(const File& file) {
  if (file.name.ends_with(".css")) return "text/css";
  return file.name.ends_with(".js") ? "text/javascript" : "text/html";
}

// The tag with which the index loads a file, and one that holds the file itself.
std::pair<std::string, std::string> Inlined(const File& file) {
  if (file.name.ends_with(".css")) {
    return {Format(R"(<link rel="stylesheet" href="{}">)", file.name), Format("<style>{}</style>", file.content)};
  }
  return {Format(R"(<script src="{}"></script>)", file.name), Format("<script>{}</script>", file.content)};
}

}  // namespace

std::optional<HttpResponse> PageFile(std::string_view path) {
  for (const File& file : kFiles) {
    if (path != (&file == &kIndex ? "/" : Format("/{}", file.name))) continue;
    return HttpResponse{.body = std::string(file.content), .content_type = Format("{}; charset=utf-8", TypeOf(file))};
  }
  return std::nullopt;
}

std::string ReportHtml(const JobStatus& status) {
  // Without a '<', nothing in the job can end its element.
  const std::string job = absl::StrReplaceAll(JobJson(status), {{"<", "\\u003c"}});
  std::vector<std::pair<std::string, std::string>> replacements = {
      {"</main>", Format(R"(</main><script id="report" type="application/json">{}</script>)", job)}};
  for (const File& file : kFiles) replacements.push_back(Inlined(file));
  return absl::StrReplaceAll(kIndex.content, replacements);
}

}  // namespace sluice
