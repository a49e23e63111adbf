// One table of an HTML page.
#pragma once

#include "common/connector/file/format.h"

namespace sluice {

const FileFormat& HtmlFormat();

}  // namespace sluice
