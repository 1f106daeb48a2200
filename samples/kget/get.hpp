#pragma once

#include <kubeloop/client/rest_mapper.hpp>

namespace kget {

struct Query {
  std::string resource{};
  std::string name{};
  bool all_namespaces = false;
  std::string selector{};
  std::string format{};
  bool watch = false;
  kubeloop::Duration watch_limit = kubeloop::forever;
};

/// Prints what `query` asks for, in the client's default namespace.
kubeloop::Task<> get(kubeloop::RestClient client, kubeloop::RestMapper mapper, Query query);

}  // namespace kget
