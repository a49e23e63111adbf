// Delimited text, as rows of the table of file formats.
#pragma once

#include "common/connector/file/format.h"

namespace sluice {

const FileFormat& CsvFormat();
// The same, with tabs between fields.
const FileFormat& TsvFormat();

}  // namespace sluice
