#pragma once

#include <kubeloop/harness/cluster.hpp>
#include <kubeloop/operator.hpp>

#include "support/widget.hpp"

namespace kubeloop::test {

/// A reconciler's methods as values, so that a test can write them in place.
template <Object T = Widget>
struct Script {
  std::function<void(ObjectSetup<T>&)> setup{};
  std::function<Task<Result>(const T&, ObjectContext<T>&)> reconcile{};
  std::function<Task<Finalization>(const T&, ObjectContext<T>&)> finalize{};
  std::function<void(const ObjectKey&)> gone{};
};

template <Object T = Widget>
class ScriptedReconciler final : public Reconciler<T> {
 public:
  explicit ScriptedReconciler(Script<T> script) : script_(std::move(script)) {}

 private:
  void setup(ObjectSetup<T>& setup) override {
    if (script_.setup) script_.setup(setup);
  }
  Task<Result> reconcile(const T& object, ObjectContext<T>& context) override {
    if (!script_.reconcile) co_return Result::done();
    co_return co_await script_.reconcile(object, context);
  }
  Task<Finalization> finalize(const T& object, ObjectContext<T>& context) override {
    return script_.finalize(object, context);
  }
  Task<> gone(const ObjectKey& key, ObjectContext<T>& /*context*/) override {
    if (script_.gone) script_.gone(key);
    co_return;
  }

  Script<T> script_;
};

template <Object T = Widget>
void add_script(fake::Cluster& cluster, std::type_identity_t<Script<T>> script) {
  cluster.add<ScriptedReconciler<T>>(std::move(script));
}

inline fake::ClusterOptions quiet() { return {.manager = {.log = Logger(nullptr)}}; }

inline Widget widget(std::string name, WidgetSpec spec = {}) {
  return {.metadata = {.name = std::move(name)}, .spec = std::move(spec)};
}

/// The operator's writes since the last call, one to a line.
inline std::string take_writes(fake::Cluster& cluster) {
  std::string text;
  for (const fake::RecordedRequest& write : cluster.writes()) text += write.to_string() + '\n';
  cluster.clear_records();
  return text;
}

/// The keys reconciled since the last call, as "a b ".
inline std::string take_reconciled(fake::Cluster& cluster) {
  std::string text;
  for (const fake::RecordedReconcile& run : cluster.reconciles()) text += run.key.name + ' ';
  cluster.clear_records();
  return text;
}

using WidgetSetup = ObjectSetup<Widget>;
using WidgetContext = ObjectContext<Widget>;

}  // namespace kubeloop::test
