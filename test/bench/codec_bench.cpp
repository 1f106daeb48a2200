// Each decode is what a cache does with an arriving object, and includes freeing the result.
#include <benchmark/benchmark.h>

#include <kubeloop/client/detail/wire.hpp>
#include <kubeloop/object/codec.hpp>

#include "client/framing.hpp"
#include "object/protobuf.hpp"
#include "sample_pod.hpp"

namespace kubeloop::bench::codecs {
namespace {

using api::core::v1::Pod;
using detail::Encoding;

std::string sample_bytes(Encoding encoding) {
  const Pod pod = sample_pod(0);
  return encoding == Encoding::json ? write_json(to_json(pod))
                                    : detail::encode_message(Pod::kubeloop_table, &pod);
}

void count_bytes(benchmark::State& state, std::size_t each) {
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(each));
}

template <class T>
void decode_pod(benchmark::State& state, Encoding encoding) {
  const std::string bytes = sample_bytes(encoding);
  const ApiResource resource = detail::resource_of(Pod::kubeloop_table);
  while (state.KeepRunning()) {
    T object;
    detail::decode_wire({encoding, bytes}, *detail::table_of<T>(), resource, &object);
    benchmark::DoNotOptimize(object);
  }
  count_bytes(state, bytes.size());
}

void decode_pod_protobuf(benchmark::State& state) { decode_pod<Pod>(state, Encoding::protobuf); }
void decode_pod_json(benchmark::State& state) { decode_pod<Pod>(state, Encoding::json); }
void decode_pod_dynamic(benchmark::State& state) {
  decode_pod<DynamicObject>(state, Encoding::json);
}
void decode_metadata_protobuf(benchmark::State& state) {
  decode_pod<PartialObjectMetadata>(state, Encoding::protobuf);
}
void decode_metadata_json(benchmark::State& state) {
  decode_pod<PartialObjectMetadata>(state, Encoding::json);
}

/// What decode_pod_json saves.
void decode_pod_json_by_document(benchmark::State& state) {
  const std::string bytes = sample_bytes(Encoding::json);
  while (state.KeepRunning()) benchmark::DoNotOptimize(from_json<Pod>(parse_json(bytes)));
  count_bytes(state, bytes.size());
}

void encode_pod_protobuf(benchmark::State& state) {
  const Pod pod = sample_pod(0);
  while (state.KeepRunning()) benchmark::DoNotOptimize(to_protobuf(pod));
  count_bytes(state, to_protobuf(pod).size());
}

void encode_pod_json(benchmark::State& state) {
  const Pod pod = sample_pod(0);
  while (state.KeepRunning()) benchmark::DoNotOptimize(write_json(to_json(pod)));
  count_bytes(state, sample_bytes(Encoding::json).size());
}

/// With no managedFields and no status, as in an apply.
void encode_pod_spec_json(benchmark::State& state) {
  Pod pod = sample_pod(0);
  pod.metadata.managed_fields.clear();
  pod.status = {};
  while (state.KeepRunning()) benchmark::DoNotOptimize(write_json(to_json(pod)));
}

void split_watch_event_json(benchmark::State& state) {
  const std::string event = R"({"type":"ADDED","object":)" + sample_bytes(Encoding::json) + "}\n";
  detail::WatchSplitter splitter(Encoding::json);
  while (state.KeepRunning()) {
    splitter.feed(event);
    benchmark::DoNotOptimize(splitter.next());
  }
  count_bytes(state, event.size());
}

BENCHMARK(decode_pod_protobuf)->Unit(benchmark::kMicrosecond);
BENCHMARK(decode_pod_json)->Unit(benchmark::kMicrosecond);
BENCHMARK(decode_pod_json_by_document)->Unit(benchmark::kMicrosecond);
BENCHMARK(decode_pod_dynamic)->Unit(benchmark::kMicrosecond);
BENCHMARK(decode_metadata_protobuf)->Unit(benchmark::kMicrosecond);
BENCHMARK(decode_metadata_json)->Unit(benchmark::kMicrosecond);
BENCHMARK(encode_pod_protobuf)->Unit(benchmark::kMicrosecond);
BENCHMARK(encode_pod_json)->Unit(benchmark::kMicrosecond);
BENCHMARK(encode_pod_spec_json)->Unit(benchmark::kMicrosecond);
BENCHMARK(split_watch_event_json)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace kubeloop::bench::codecs
