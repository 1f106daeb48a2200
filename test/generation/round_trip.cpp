// usage: round-trip KUBECONFIG MANIFEST
// Passes each object through its generated type and a server, and fails if anything changes.
#include <iostream>
#include <kinds_under_test.hpp>
#include <kubeloop/client/client.hpp>
#include <kubeloop/config/kubeconfig.hpp>
#include <kubeloop/loop/loop_thread.hpp>
#include <kubeloop/object/codec.hpp>
#include <kubeloop/object/manifest.hpp>
#include <kubeloop/object/patch.hpp>

namespace kubeloop::round_trip {
namespace {

void demand_same(const Json& expected, const Json& found, const std::string& step) {
  if (expected != found)
    throw Error(step + " changed " + write_json(make_json_patch(expected, found)));
}

template <class T>
void pass_through(LoopThread& thread, const Client& client, const DynamicObject& given) {
  if (given.kind != resource_of<T>().kind) return;
  const T object = from_dynamic<T>(given);
  demand_same(to_json(given), to_json(object), "the type");

  const auto typed = client.resource<T>("default");
  const T created = thread.run(typed.create(object, {.field_validation = FieldValidation::strict}));
  const auto untyped = client.dynamic(resource_of<T>(), "default");
  const Json stored = to_json(thread.run(untyped.get(given.metadata.name)));
  demand_same(stored, to_json(created), "reading");
  // Any change would also raise the resourceVersion.
  demand_same(stored, to_json(thread.run(typed.update(created))), "an update");
  std::cout << given.kind << " is unchanged\n";
}

void run(const char* kubeconfig, const char* manifest) {
  LoopThread thread;
  const Client client(thread.loop(), load_config({.kubeconfig = kubeconfig}));
  for (const DynamicObject& object : read_manifest(manifest)) {
    std::apply(
        [&]<class... Kind>(const Kind&...) { (pass_through<Kind>(thread, client, object), ...); },
        KindsUnderTest());
  }
}

}  // namespace
}  // namespace kubeloop::round_trip

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    kubeloop::round_trip::run(argv[1], argv[2]);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
