"""Prints a gzipped ExportTraceServiceRequest as JSON, by OpenTelemetry's own definitions.

It fails unless they know every field. It needs the package opentelemetry-proto.
"""

import gzip
import importlib
import sys


def main() -> None:
#By name, since the Python that checks this file does not have them.
    service = importlib.import_module("opentelemetry.proto.collector.trace.v1.trace_service_pb2")
    json_format = importlib.import_module("google.protobuf.json_format")

    request = service.ExportTraceServiceRequest.FromString(gzip.decompress(sys.stdin.buffer.read()))
    whole = request.SerializeToString()
    request.DiscardUnknownFields()
    if request.SerializeToString() != whole:
        sys.exit("the request has a field that OTLP does not define")
    print(json_format.MessageToJson(request))


main()
