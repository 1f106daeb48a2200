#pragma once

#include <kubeloop/object/crd.hpp>
#include <kubeloop/webhook/handler.hpp>
#include <kubeloop/webhook/webhook_options.hpp>

namespace kubeloop {

/// Fills in one version of an object from another. The target starts with the source's metadata,
/// of which only labels and annotations may change. Status is converted like all else.
///
/// The way there and back must lose nothing: keep in an annotation what one version cannot say.
/// An object that fails to convert makes every list of its kind fail.
template <class From, class To>
using Converter = WebhookHandler<void, const From&, To&, WebhookContext&>;

namespace detail {

/// A Converter without its types.
struct ConversionStep {
  const TypeTable* from = nullptr;
  const TypeTable* to = nullptr;
  std::function<Task<>(const void* from, void* to, WebhookContext&)> call{};
};

template <class From, class To>
ConversionStep conversion_step(Converter<From, To> converter) {
  if constexpr (UserResource<From> && UserResource<To>) check_versions<From, To>();
  ConversionStep step{.from = table_of<From>(), .to = table_of<To>()};
  if (!converter) return step;
  step.call = [converter = std::move(converter)](const void* from, void* to,
                                                 WebhookContext& context) {
    return converter(*static_cast<const From*>(from), *static_cast<To*>(to), context);
  };
  return step;
}

}  // namespace detail
}  // namespace kubeloop
