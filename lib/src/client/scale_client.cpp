#include <kubeloop/client/scale_client.hpp>

#include "base/quote.hpp"

namespace kubeloop {

Task<ScaleClient::Scale> ScaleClient::get(std::string_view name, const CallOptions& options) const {
  return detail::receive<Scale>(
      access_,
      access_.request(HttpMethod::get, {.name = std::string(name)}, "scale").options(options));
}

Task<ScaleClient::Scale> ScaleClient::update(const Scale& scale,
                                             const WriteOptions& options) const {
  return detail::receive<Scale>(access_, access_.submit(HttpMethod::put, key_of(scale), "scale",
                                                        Scale::kubeloop_table, &scale, options));
}

Task<ScaleClient::Scale> ScaleClient::set_replicas(std::string_view name, std::int32_t replicas,
                                                   const WriteOptions& options) const {
  if (replicas < 0) {
    throw InvalidArgument("cannot scale " + detail::quote(name) + " to a negative number");
  }
  const Patch patch = Patch::merge(JsonObject{{"spec", JsonObject{{"replicas", replicas}}}});
  return detail::receive<Scale>(
      access_, access_.patch({.name = std::string(name)}, patch, "scale", options));
}

}  // namespace kubeloop
