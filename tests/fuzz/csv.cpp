// Fuzzes the CSV reader: its guesses, its scanner, its seams and the parsers of cells.
#include "tests/fuzz/files.h"
#include "tests/fuzz/target.h"

void sluice::fuzz::TryInput(std::string_view input) {
  static constexpr std::string_view kReads[] = {
      "{path: in.csv}",
      "{path: in.tsv, quote: none, empty_rows: keep}",
      "{path: in.csv, header: false, delimiter: ',', total_row: keep}",
      "{path: in.csv, escape: '\\', nulls: [NA, '-'], total_row: skip}",
      "{path: in.csv, delimiter: '||', skip: 1}",
      "{path: in.csv, delimiter: ', ', quote: \"'\"}",
      "{path: in.csv, delimiter: ';', decimal: ',', date_format: '%d.%m.%Y'}",
      "{path: in.csv, encoding: windows-1252}",
      "{path: in.csv, header: false, columns: {a: int, b: 'decimal(30,4)', c: timestamptz}}",
      "{path: in.csv, header: false, columns: {a: interval, b: 'int[]', c: time}}",
  };
  CheckFile(input, kReads);
}
