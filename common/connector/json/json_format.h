// JSON Lines and JSON documents. Both formats read either layout; they differ in what they write.
#pragma once

#include "common/connector/file/format.h"

namespace sluice {

const FileFormat& JsonLinesFormat();
const FileFormat& JsonFormat();

}  // namespace sluice
