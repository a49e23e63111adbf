// Arrow IPC files, in and out. Streams in that format are read too.
#pragma once

#include "common/connector/file/format.h"

namespace sluice {

const FileFormat& ArrowFormat();

}  // namespace sluice
