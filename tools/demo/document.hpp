// The syntax of a TSPLIB file: keywords, and sections of numbers. What they mean is in tsplib.cpp.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tsp {

class Document {
 public:
  struct Entry {
    int line;
    std::string value;
    /// The value's first word, in upper case.
    std::string word() const;
  };
  struct Row {
    int line;
    std::vector<std::string> fields;
  };
  struct Section {
    int line;
    std::vector<Row> rows;
    int last_line() const { return rows.empty() ? line : rows.back().line; }
  };

  Document(std::string_view bytes, std::string file_name);

  /// Null if the file does not have it.
  const Entry* entry(const std::string& keyword) const;
  const Section* section(const std::string& keyword) const;
  const std::map<std::string, Section>& sections() const { return sections_; }
  int last_line() const { return last_line_; }

  /// A finite number in decimal or scientific notation. `what` names it in the error.
  double number(int line, const std::string& field, const std::string& what) const;
  double whole_number(int line, const std::string& field, const std::string& what) const;

  /// Throws a FileError.
  [[noreturn]] void fail(int line, const std::string& cause) const;

 private:
  bool read_line(std::string_view text);

  std::string file_name_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Section> sections_;
  Section* open_section_ = nullptr;
  int last_line_ = 0;
};

/// A piece of the file, made short and printable, in quotes.
std::string quote(std::string_view text);

}  // namespace tsp
