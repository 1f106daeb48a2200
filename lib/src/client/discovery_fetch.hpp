#pragma once

#include <kubeloop/client/rest_client.hpp>
#include <kubeloop/client/server_resources.hpp>

namespace kubeloop::detail {

/// Asks the server, with no cache: in two requests if it has aggregated discovery, and otherwise in
/// one more for each group version.
Task<ServerResources> fetch_server_resources(RestClient client, CallOptions call);

/// Sends the request and reads its JSON reply with `read`. A DecodeError names the request.
template <class Read>
Task<std::invoke_result_t<Read, Json>> fetch_document(RestClient client, RestRequest request,
                                                      Read read) {
  const RestResponse response = co_await client.send(request);
  try {
    co_return read(parse_json(response.body));
  } catch (const DecodeError& error) {
    throw DecodeError("cannot " + request.describe() + ": " + error.what() +
                      ". Check that the server is a Kubernetes API server");
  }
}

}  // namespace kubeloop::detail
