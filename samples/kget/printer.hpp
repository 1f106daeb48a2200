#pragma once

#include <kubeloop/object/api_resource.hpp>
#include <kubeloop/object/json.hpp>
#include <string>
#include <vector>

namespace kget {

/// Writes what a server sent to standard output, as kubectl would.
class Printer {
 public:
  /// `format` is "json", "yaml", "name", or empty for a table.
  Printer(kubeloop::ApiResource resource, std::string format, bool show_namespace);

  /// Takes an object, a list or a Table.
  void add(const kubeloop::Json& reply);
  [[nodiscard]] bool empty() const { return objects_.empty() && rows_.empty(); }

  /// Both print and forget what was added. The first wraps JSON and YAML in a List.
  void flush_as_list();
  void flush();

 private:
  using Row = std::vector<std::string>;

  void add_object(kubeloop::Json object);
  void add_table(const kubeloop::Json& table);
  void add_row(const kubeloop::Json& object, Row cells);
  void print_document(const kubeloop::Json& document);
  void print_rows();

  kubeloop::ApiResource resource_;
  std::string format_;
  bool show_namespace_;
  bool printed_ = false;
  kubeloop::JsonArray objects_;
  Row header_{"NAME"};
  std::vector<Row> rows_;
  /// Which of a Table's cells are shown. A watch says so only in its first event.
  std::vector<std::size_t> columns_;
  std::vector<std::size_t> widths_;
};

/// The string at a JSON pointer, or nothing.
std::string text_at(const kubeloop::Json& node, std::string_view pointer);

}  // namespace kget
