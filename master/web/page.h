// The status page, whose files (page/) are built into the program.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/http/server.h"
#include "common/wire/status.h"

namespace sluice {

// The file at a URL's path. None holds data: the page asks /api/ for that.
std::optional<HttpResponse> PageFile(std::string_view path);

// The page's view of one job, as a file that needs nothing else.
std::string ReportHtml(const JobStatus& status);

}  // namespace sluice
