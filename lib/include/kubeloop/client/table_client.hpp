#pragma once

#include <kubeloop/client/resource_client.hpp>

namespace kubeloop {

/// The heading of one column of a Table.
struct TableColumn {
  /// Such as "Ready".
  std::string name{};
  /// Of its cells: "string", "integer", "number", "boolean" or "date". A date arrives as an age,
  /// such as "5m".
  std::string type{};
  /// "name" marks the column that names the object.
  std::string format{};
  /// What the column shows, for people to read.
  std::string description{};
  /// Above 0 for a column that kubectl shows only with `-o wide`.
  std::int32_t priority{};

  bool operator==(const TableColumn&) const = default;
};

/// What the server says of a row as a whole. Its `status` is "True", "False" or "Unknown", and
/// `reason` and `message` say why.
struct TableRowCondition {
  /// "Completed" marks an object whose work is over.
  std::string type{};
  std::string status{};
  std::string reason{};
  std::string message{};

  bool operator==(const TableRowCondition&) const = default;
};

/// One object in a Table.
struct TableRow {
  /// One for each column, of the column's type; null where the object has no value.
  std::vector<Json> cells{};
  /// Empty for most rows. The row of a Pod that has ended has one.
  std::vector<TableRowCondition> conditions{};
  /// As much of it as RowObject asked for.
  DynamicObject object{};

  bool operator==(const TableRow&) const = default;
};

/// Objects as the server would print them: what `kubectl get` shows.
struct Table {
  /// As for a list: where a watch can go on, and where the next page begins.
  ListMeta metadata{};
  /// `columns` has the headings, and each of the `rows` has its cells in the same order.
  std::vector<TableColumn> columns{};
  std::vector<TableRow> rows{};

  /// Where the column's cells are in a row. Throws InvalidArgument, which lists the columns, if
  /// there is none of that name.
  [[nodiscard]] std::size_t column_index(std::string_view name) const;

  bool operator==(const Table&) const = default;
};

/// How much of its object each row carries.
enum class RowObject : std::uint8_t { none, metadata, whole };

/// One event of a TableWatch.
struct TableEvent {
  /// What happened to the row's object.
  WatchEventType type{};
  /// It has the columns and one row. A bookmark has only `metadata` and the columns so far.
  Table table{};
};

/// One open watch of a table. It ends and fails as a WatchStream does.
class TableWatch {
 public:
  explicit TableWatch(std::unique_ptr<detail::WireWatch> wire) : wire_(std::move(wire)) {}

  /// Empty at the end. The watch must outlive the task.
  Task<std::optional<TableEvent>> next();

 private:
  std::unique_ptr<detail::WireWatch> wire_;
  /// A server sends them only once.
  std::vector<TableColumn> columns_;
};

/// Reads a kind as tables. Cheap to copy. Calls take what those of ResourceClient take, and fail
/// as they do.
///
///     Table pods = co_await TableClient(client.resource<Pod>("web")).list();
class TableClient {
 public:
  /// For the kind and the namespace of `objects`.
  template <Object T>
  explicit TableClient(const ResourceClient<T>& objects, RowObject row_object = RowObject::metadata)
      : access_(objects.detail_access()), row_object_(row_object) {}

  /// A table with the row of one object.
  Task<Table> get(std::string_view name, const GetOptions& options = {}) const;
  /// The rows of every page.
  Task<Table> list(const ListOptions& options = {}) const;
  /// One page. `token` is empty, or the `metadata.continue_` of the page before.
  Task<Table> list_page(const ListOptions& options, std::string_view token = {}) const;
  /// Opens one watch, in which each change comes as a row.
  Task<TableWatch> watch(const WatchOptions& options = {}) const;

 private:
  [[nodiscard]] RestRequest as_table(RestRequest request) const;

  detail::ResourceAccess access_;
  RowObject row_object_;
};

}  // namespace kubeloop
