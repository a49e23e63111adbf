// The table of file formats.
#include "common/connector/arrow/arrow_format.h"
#include "common/connector/csv/csv_format.h"
#include "common/connector/html/html_format.h"
#include "common/connector/json/json_format.h"
#include "common/connector/parquet/parquet_format.h"
#include "common/connector/registry/registry.h"
#include "common/connector/xml/xml_format.h"

namespace sluice {

FormatTable FileFormats() {
  static const FileFormat* const formats[] = {
      &CsvFormat(),       &TsvFormat(),  &ParquetFormat(), &ArrowFormat(),
      &JsonLinesFormat(), &JsonFormat(), &XmlFormat(),     &HtmlFormat(),
  };
  return formats;
}

}  // namespace sluice
