#include "cli/table.h"

#include <utf8proc.h>

#include <algorithm>

#include "common/base/error.h"

namespace sluice {
namespace {

struct Cell {
  std::string text;
  size_t width = 0;  // In a terminal's columns.
};

// Data must not be able to move the cursor or recolour the terminal.
Cell Printable(std::string_view text) {
  Cell cell;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                         static_cast<utf8proc_ssize_t>(text.size()), &code);
    if (length <= 0 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
      const std::string escaped = text[0] == '\n' ? "\\n" : Format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      cell.text += escaped;
      cell.width += escaped.size();
      text.remove_prefix(1);
    } else {
      cell.text += text.substr(0, static_cast<size_t>(length));
      cell.width += static_cast<size_t>(utf8proc_charwidth(code));
      text.remove_prefix(static_cast<size_t>(length));
    }
  }
  return cell;
}

}  // namespace

std::string Table::ToString() const {
  std::vector<std::vector<Cell>> lines;
  std::vector<size_t> widths;
  for (const auto* part : {&heading, &rows}) {
    for (const auto& row : *part) {
      widths.resize(std::max(widths.size(), row.size()));
      auto& line = lines.emplace_back();
      for (size_t i = 0; i < row.size(); ++i) {
        widths[i] = std::max(widths[i], line.emplace_back(Printable(row[i])).width);
      }
    }
  }
  if (!heading.empty()) {
    auto& rule = *lines.emplace(lines.begin() + static_cast<ptrdiff_t>(heading.size()));
    for (const size_t width : widths) rule.push_back({std::string(width, '-'), width});
  }
  std::string text;
  for (const auto& line : lines) {
    for (size_t i = 0; i < line.size(); ++i) {
      const std::string padding(widths[i] - line[i].width, ' ');
      text += i < right_aligned.size() && right_aligned[i] ? padding + line[i].text : line[i].text + padding;
      text += "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string WithCommas(int64_t number) {
  std::string text = std::to_string(number);
  const size_t sign = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string CountOf(int64_t number, std::string_view noun) {
  return Format("{} {}{}", WithCommas(number), noun, number == 1 ? "" : "s");
}

}  // namespace sluice
