// A client that sends a Rig's server any bytes.
#pragma once

#include "http/tcp.hpp"
#include "site.hpp"

namespace kubeloop::http_test {

inline std::unique_ptr<detail::ByteStream> connect_raw(Rig& rig, const std::string& bytes) {
  auto stream =
      rig.sockets.run(detail::connect_tcp({.host = "127.0.0.1", .port = rig.server_options.port}));
  rig.sockets.run(stream->write(bytes));
  return stream;
}

/// Reads until `end` has come, or until the server closes.
inline std::string read_raw(Rig& rig, detail::ByteStream& stream, std::string_view end = {}) {
  std::string text;
  std::string space(4096, '\0');
  while (end.empty() || !text.ends_with(end)) {
    const std::size_t size = rig.sockets.run(stream.read(space));
    if (size == 0) break;
    text.append(space, 0, size);
  }
  return text;
}

}  // namespace kubeloop::http_test
