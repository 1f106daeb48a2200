#pragma once

#include <kubeloop/controller/detail/declaration.hpp>
#include <kubeloop/http/round_tripper.hpp>
#include <kubeloop/loop/loop.hpp>

#include "controller/write_ledger.hpp"

namespace kubeloop::detail {

/// How long a read waits for a cache to show the controller's writes.
inline constexpr Duration own_write_wait = std::chrono::seconds(30);

/// A link for a controller's client to `cluster`, which enters each acknowledged write to a cached
/// kind in the ledger. Being below the clients, it sees typed, dynamic and raw requests alike.
Middleware track_writes(Loop loop, std::string cluster,
                        std::shared_ptr<const Declaration> declaration,
                        std::shared_ptr<WriteLedger> ledger);

}  // namespace kubeloop::detail
