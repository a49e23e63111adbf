// XML, read as a stream of records: the elements that `record` names.
#pragma once

#include "common/connector/file/format.h"

namespace sluice {

const FileFormat& XmlFormat();

}  // namespace sluice
