#include "http/served_connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <kubeloop/loop/task_group.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "base/ascii.hpp"
#include "http/http1_wire.hpp"
#include "http/web_socket_handshake.hpp"
#include "http/whole_body.hpp"

namespace kubeloop {
namespace detail {
namespace {

using ServeWebSocket = std::function<Task<>(WebSocket&)>;

/// An empty body that carries a handler's wish for a WebSocket to the server.
class WebSocketAcceptance final : public BodyReader {
 public:
  explicit WebSocketAcceptance(ServeWebSocket function) : serve(std::move(function)) {}
  Task<std::string_view> read() override { co_return std::string_view(); }

  ServeWebSocket serve;
};

/// A request that the handler never sees.
class RefusedRequest : public Error {
 public:
  RefusedRequest(int code, const std::string& message) : Error(message), status(code) {}

  int status;
};

HttpResponse plain_text_response(int status, const std::string& text) {
  HttpResponse response{.status = status, .body = make_body(text + "\n")};
  response.headers.add("Content-Type", "text/plain; charset=utf-8");
  return response;
}

HttpMethod served_method(std::string_view name) {
  using enum HttpMethod;
  for (const HttpMethod method : {get, post, put, patch, delete_, head, options}) {
    if (to_string(method) == name) return method;
  }
  throw RefusedRequest(501, "this method is not supported");
}

bool header_is(const Headers& headers, std::string_view name, std::string_view value) {
  return equal_ignoring_case(headers.get(name).value_or(""), value);
}

class ServedConnection {
 public:
  ServedConnection(std::unique_ptr<ByteStream> stream, RoundTripper& handler,
                   const HttpServerOptions& options)
      : wire_(std::move(stream)), handler_(handler), options_(options) {}

  Task<> run() {
    while (keep_alive_) {
      std::optional<HttpRequest> request;
      std::optional<HttpResponse> refusal;
      try {
        request = co_await with_timeout(options_.idle_timeout, read_request());
      } catch (const RefusedRequest& error) {
        refusal = plain_text_response(error.status, error.what());
      }
      if (refusal) co_return co_await refuse(std::move(*refusal));
      if (!request) co_return;
      co_await answer(std::move(*request));
    }
  }

 private:
  /// Empty if the client has left in good order.
  Task<std::optional<HttpRequest>> read_request() {
    reply_has_no_body_ = false;
    if (wire_.unclaimed() == 0 && !co_await wire_.receive()) co_return std::nullopt;
    const auto parser = Http1Parser::for_request(options_.max_header_bytes);
    try {
      co_await wire_.read_head(*parser);
      Http1Head head = parser->head();
      HttpRequest request = begin_request(head);
      co_await read_body(*parser, head);
      request.body = std::move(parser->body());
      request.headers = std::move(head.headers);
      co_return request;
    } catch (const HeadersTooLarge& error) {
      throw RefusedRequest(431, error.what());
    } catch (const TransportError& error) {
      if (error.cause() != TransportError::Cause::protocol) throw;
      throw RefusedRequest(400, "the request is not valid HTTP/1.1");
    }
  }

  HttpRequest begin_request(const Http1Head& head) {
    HttpRequest request{.method = served_method(head.method), .target = head.target};
    if (!request.target.starts_with('/')) throw RefusedRequest(400, "the target must be a path");
    // Two parties that disagree on where a body ends would disagree on what the next request is.
    const auto codings = header_list(head.headers, "Transfer-Encoding");
    if (!codings.empty() && (codings.size() > 1 || !equal_ignoring_case(codings[0], "chunked"))) {
      throw RefusedRequest(501, "the only transfer coding that is supported is chunked");
    }
    if (header_is(head.headers, "Upgrade", "websocket")) {
      request.websocket_protocols = header_list(head.headers, "Sec-WebSocket-Protocol");
    }
    keep_alive_ = head.keep_alive && !head.version_1_0;
    chunks_understood_ = !head.version_1_0;
    reply_has_no_body_ = request.method == HttpMethod::head;
    return request;
  }

  Task<> read_body(Http1Parser& parser, const Http1Head& head) {
    const auto check_size = [this](std::uint64_t size) {
      if (size <= options_.max_body_bytes) return;
      throw RefusedRequest(
          413, fmt::format("the body is over the limit of {} bytes", options_.max_body_bytes));
    };
    check_size(head.content_length.value_or(parser.body().size()));
    if (!parser.done() && header_is(head.headers, "Expect", "100-continue")) {
      co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    while (!parser.done()) {
      co_await wire_.read_more(parser);
      check_size(parser.body().size());
    }
  }

  Task<> refuse(HttpResponse response) {
    keep_alive_ = false;
    co_await send(std::move(response));
    // Closing with input unread resets the connection, which can destroy the reply on its way.
    co_await with_timeout(std::chrono::seconds(2), discard_input());
  }

  Task<> discard_input() {
    std::string space(std::size_t{16} << 10U, '\0');
    std::size_t bytes = 1;
    while (bytes > 0) bytes = co_await wire_.stream().read(space);
  }

  Task<> answer(HttpRequest request) {
    const Headers upgrade_headers =
        request.websocket_protocols.empty() ? Headers() : request.headers;
    std::optional<HttpResponse> acceptance;
    co_await with_task_group([&](TaskGroup& group) {
      group.spawn(cancel_when_client_leaves(group));
      return respond(std::move(request), acceptance, group);
    });
    if (acceptance) co_await become_web_socket(upgrade_headers, std::move(*acceptance));
  }

  Task<> cancel_when_client_leaves(TaskGroup& group) {
    // What arrives meanwhile is the next request, and there is room for only so much of it.
    while (wire_.unclaimed() <= options_.max_header_bytes) {
      if (co_await wire_.receive()) continue;
      keep_alive_ = false;
      group.cancel();
      co_return;
    }
  }

  Task<> respond(HttpRequest request, std::optional<HttpResponse>& acceptance, TaskGroup& group) {
    HttpResponse response = co_await call_handler(std::move(request));
    if (response.status == 101) {
      acceptance = std::move(response);
    } else {
      co_await send(std::move(response));
    }
    group.cancel();
  }

  Task<HttpResponse> call_handler(HttpRequest request) {
    const std::string path = request.target.substr(0, request.target.find('?'));
    const bool may_upgrade = !request.websocket_protocols.empty();
    try {
      HttpResponse response = co_await handler_.round_trip(std::move(request));
      if (!response.body) response.body = make_body({});
      const bool upgrades = dynamic_cast<WebSocketAcceptance*>(response.body.get()) != nullptr;
      const bool valid = response.status == 101 ? upgrades && may_upgrade
                                                : response.status >= 200 && response.status < 600;
      if (!valid)
        throw Error(fmt::format("status {} does not answer this request", response.status));
      co_return response;
    } catch (const std::exception& error) {
      if (is_cancellation(error)) throw;
      options_.logger.error("a request handler failed", {{"path", path}, {"error", error.what()}});
    }
    co_return plain_text_response(500, "the request could not be handled");
  }

  Task<> send(HttpResponse response) {
    Headers headers = end_to_end_headers(response.headers);
    const bool bodiless = response.status == 204 || response.status == 304;
    const auto* whole = dynamic_cast<const WholeBody*>(response.body.get());
    if (!bodiless && whole != nullptr) {
      headers.add("Content-Length", std::to_string(whole->unread().size()));
    } else if (!bodiless && chunks_understood_) {
      headers.add("Transfer-Encoding", "chunked");
    }
    if (!keep_alive_) headers.add("Connection", "close");
    std::string bytes = format_http1_head(fmt::format("HTTP/1.1 {} ", response.status), headers);

    const bool head_only = bodiless || reply_has_no_body_;
    if (!head_only && whole != nullptr) bytes += whole->unread();
    co_await write(bytes);
    if (!head_only && whole == nullptr) co_await send_pieces(*response.body);
  }

  Task<> send_pieces(BodyReader& body) {
    std::string_view piece;
    do {
      piece = co_await body.read();
      if (chunks_understood_) {
        // The empty piece at the end makes the last chunk.
        co_await write(fmt::format("{:x}\r\n{}\r\n", piece.size(), piece));
      } else {
        co_await write(piece);
      }
    } while (!piece.empty());
  }

  Task<> write(std::string_view bytes) {
    return wire_.stream().write(bytes, options_.idle_timeout);
  }

  Task<> become_web_socket(const Headers& request_headers, HttpResponse acceptance) {
    keep_alive_ = false;
    if (wire_.unclaimed() > 0) throw Error("a client sent data before its WebSocket was granted");
    const std::string protocol(acceptance.headers.get("Sec-WebSocket-Protocol").value_or(""));
    const auto socket = co_await with_timeout(
        options_.idle_timeout, grant_web_socket(wire_.release(), request_headers, protocol));
    co_await dynamic_cast<WebSocketAcceptance&>(*acceptance.body).serve(*socket);
    co_await socket->close();
  }

  Http1Wire wire_;
  RoundTripper& handler_;
  const HttpServerOptions& options_;
  bool keep_alive_ = true;
  bool chunks_understood_ = true;
  bool reply_has_no_body_ = false;
};

}  // namespace

Task<> serve_http1(std::unique_ptr<ByteStream> stream, RoundTripper& handler,
                   const HttpServerOptions& options) {
  ServedConnection connection(std::move(stream), handler, options);
  co_await connection.run();
}

}  // namespace detail

HttpResponse accept_web_socket(std::string_view protocol, std::function<Task<>(WebSocket&)> serve) {
  HttpResponse response{.status = 101,
                        .body = std::make_unique<detail::WebSocketAcceptance>(std::move(serve))};
  response.headers.add("Sec-WebSocket-Protocol", protocol);
  return response;
}

}  // namespace kubeloop
