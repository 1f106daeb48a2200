#include <algorithm>
#include <kubeloop/client/table_client.hpp>
#include <kubeloop/object/fields.hpp>

#include "base/quote.hpp"
#include "client/wire_watch.hpp"
#include "object/json_text_decoder.hpp"

namespace kubeloop {

KUBELOOP_FIELDS(TableColumn, name, type, format, description, priority)
KUBELOOP_FIELDS(TableRowCondition, type, status, reason, message)
KUBELOOP_FIELDS(TableRow, cells, conditions, object)
KUBELOOP_FIELDS(Table, metadata, (columns, .name("columnDefinitions")), rows)

namespace {

/// `columns` stand in if it has none.
Table decode_table(std::string_view text, const std::vector<TableColumn>& columns) {
  if (!detail::json_text_has_kind(text, "Table")) {
    throw DecodeError("the server does not print this resource as a table");
  }
  auto table = detail::from_json_text<Table>(text);
  if (table.columns.empty()) table.columns = columns;
  for (TableRow& row : table.rows) row.cells.resize(table.columns.size());
  return table;
}

Task<Table> fetch_table(RestClient client, RestRequest request) {
  const RestResponse response = co_await client.send(request);
  try {
    co_return decode_table(response.body, {});
  } catch (const DecodeError& error) {
    throw DecodeError("cannot " + request.describe() + ": " + error.what());
  }
}

Task<> append_table_pages(TableClient tables, ListOptions options, Table& whole) {
  while (!whole.metadata.continue_.empty()) {
    Table page = co_await tables.list_page(options, whole.metadata.continue_);
    if (page.metadata.continue_ == whole.metadata.continue_) {
      throw DecodeError("cannot list a table: the server sends the same page again and again");
    }
    whole.metadata = std::move(page.metadata);
    if (whole.columns.empty()) whole.columns = std::move(page.columns);
    std::ranges::move(page.rows, std::back_inserter(whole.rows));
  }
}

Task<Table> fetch_whole_table(TableClient tables, ListOptions options) {
  Table whole = co_await tables.list_page(options);
  try {
    co_await append_table_pages(tables, options, whole);
    co_return whole;
  } catch (const ApiError& error) {
    if (!error.is_expired()) throw;
  }
  options.page_size = 0;
  whole = co_await tables.list_page(options);
  co_await append_table_pages(tables, options, whole);
  co_return whole;
}

Task<TableWatch> open_table_watch(Task<std::unique_ptr<detail::WireWatch>> opening) {
  co_return TableWatch(co_await std::move(opening));
}

}  // namespace

std::size_t Table::column_index(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &TableColumn::name);
  if (found != columns.end()) return static_cast<std::size_t>(found - columns.begin());
  std::string message = "the table has no column " + detail::quote(name) + ". It has:";
  for (const TableColumn& column : columns) message += ' ' + detail::quote(column.name);
  throw InvalidArgument(message);
}

Task<std::optional<TableEvent>> TableWatch::next() {
  const std::optional<detail::WireEvent> wire = co_await wire_->next();
  if (!wire) co_return std::nullopt;
  TableEvent event{.type = wire->type, .table = decode_table(wire->object.bytes, columns_)};
  columns_ = event.table.columns;
  // A server prints a bookmark as if it were an object.
  if (event.type == WatchEventType::bookmark) event.table.rows.clear();
  co_return event;
}

RestRequest TableClient::as_table(RestRequest request) const {
  static constexpr std::array policies{"None", "Metadata", "Object"};
  request.header("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io");
  request.query("includeObject", policies.at(static_cast<std::size_t>(row_object_)));
  return request;
}

Task<Table> TableClient::get(std::string_view name, const GetOptions& options) const {
  return fetch_table(access_.client(), as_table(access_.get({.name = std::string(name)}, options)));
}

Task<Table> TableClient::list(const ListOptions& options) const {
  return fetch_whole_table(*this, options);
}

Task<Table> TableClient::list_page(const ListOptions& options, std::string_view token) const {
  return fetch_table(access_.client(), as_table(access_.list_request(options, token)));
}

Task<TableWatch> TableClient::watch(const WatchOptions& options) const {
  if (options.send_initial_events) {
    throw InvalidArgument(
        "a table cannot mark the end of initial events. List it, and watch from that version.");
  }
  return open_table_watch(detail::open_watch(
      access_.client(), as_table(access_.watch_request(options)), options.duration));
}

}  // namespace kubeloop
