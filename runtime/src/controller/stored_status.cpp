#include "controller/stored_status.hpp"

#include <kubeloop/client/api_error.hpp>

#include "client/receive_object.hpp"
#include "controller/write_size.hpp"
#include "object/json_decoder.hpp"
#include "object/json_encoder.hpp"
#include "object/lookup.hpp"
#include "object/table_walk.hpp"

namespace kubeloop::detail {

Json status_of(const TypeTable& table, const void* object) {
  Json status;
  if (const Field* field = table.find("status")) {
    status = encode_json_field(*field, object);
  } else if (const Json* held = as<DynamicObject>(object).find({"status"})) {
    status = *held;
  }
  if (status.is_null()) status.emplace_object();
  return status;
}

StoredStatus stored_status_in(std::string_view object_text) {
  StoredStatus stored;
  decode_wire({Encoding::json, object_text}, *table_of<StoredStatus>(), {}, &stored);
  lookup::make(stored.status);
  return stored;
}

Task<StoredStatus> receive_stored_status(ResourceAccess access, RestRequest request) {
  request.header("Accept", "application/json");
  StoredStatus stored = co_await receive<StoredStatus>(std::move(access), std::move(request));
  lookup::make(stored.status);
  co_return stored;
}

Task<std::optional<StoredStatus>> find_stored_status(ResourceAccess access, ObjectKey key) {
  RestRequest request = access.get(key, {});
  try {
    co_return co_await receive_stored_status(access, std::move(request));
  } catch (const ApiError& error) {
    if (means_no_such_object(error)) co_return std::nullopt;
    throw;
  }
}

std::shared_ptr<void> holder_of_status(const TypeTable& table, Json status) {
  constexpr std::string_view attempt = "cannot write the status";
  check_document_size(attempt, status);
  Json whole;
  whole.emplace_object().emplace("status", std::move(status));
  std::shared_ptr<void> holder = table.make();
  check_write_size(attempt, decode_json_document(table, whole, holder.get()));
  return holder;
}

}  // namespace kubeloop::detail
