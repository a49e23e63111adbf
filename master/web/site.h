// All that a master's HTTP port serves: metrics, the status page, and the JSON under /api/.
#pragma once

#include "common/http/server.h"
#include "master/service/service.h"

namespace sluice {

// To be called before the master runs. The master outlives the site.
HttpSite MasterSite(MasterService& master);

}  // namespace sluice
