#pragma once

#include <atomic>
#include <kubeloop/client/detail/wire.hpp>
#include <mutex>

#include "cache/decoded_pool.hpp"
#include "cache/packer.hpp"
#include "cache/read_forecast.hpp"
#include "client/decoded_object.hpp"
#include "object/trimming.hpp"

namespace kubeloop::detail {

/// What the entries of one cache share. They may outlive the cache.
struct EntryShelf {
  EntryShelf(const TypeTable& type, ApiResource kind, std::size_t budget, RawTransform transform)
      : table(type),
        resource(std::move(kind)),
        trimming(transform ? std::make_shared<const Trimming>(Trimming{&type, std::move(transform)})
                           : nullptr),
        packer(resource.group.empty() && resource.plural == "secrets" ? Packer::Sampling::off
                                                                      : Packer::Sampling::on),
        pool(budget) {}

  [[nodiscard]] std::shared_ptr<void> decode(const WireObject& wire, ObjectWeight& weight) const {
    std::shared_ptr<void> object = table.make();
    weight = decode_and_weigh(wire, table, resource, object.get());
    return object;
  }

  const TypeTable& table;
  const ApiResource resource;
  /// Null if objects are kept whole.
  const std::shared_ptr<const Trimming> trimming;
  Packer packer;
  DecodedPool pool;
  ReadForecast forecast;
  /// Guards the bytes of the entries that are yet to be packed.
  std::mutex repacking;
  /// Of the entries that an unlimited budget left unpacked.
  std::atomic<std::size_t> unpacked_weight = 0;
};

}  // namespace kubeloop::detail
