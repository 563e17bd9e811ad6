"""OpenTelemetry, set up by the standard `OTEL_*` variables."""

import os
import random
import time
from collections.abc import Collection
from functools import cache

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

tracer = trace.get_tracer("fourtell")
_W3C = TraceContextTextMapPropagator()


def _otlp_setting(name: str) -> str | None:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}")


@cache
def _exporting() -> bool:
    return bool(_otlp_setting("ENDPOINT")) and os.environ.get("OTEL_TRACES_EXPORTER") != "none"


def otlp_http_url() -> str | None:
    """Where spans are posted, if they go over HTTP, which is the only way that Triton can send them."""
    if not _exporting() or _otlp_setting("PROTOCOL") == "grpc":
        return None
    exact = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
    return exact or f"{os.environ['OTEL_EXPORTER_OTLP_ENDPOINT'].rstrip('/')}/v1/traces"


def _exporter() -> SpanExporter:
    if otlp_http_url():
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        return over_http.OTLPSpanExporter()
    from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

    return over_grpc.OTLPSpanExporter()


def start_tracing(process: str) -> None:
    if _exporting():
        name = os.environ.get("OTEL_SERVICE_NAME") or f"fourtell-{process}"
        provider = TracerProvider(resource=Resource.create({SERVICE_NAME: name}))
        provider.add_span_processor(BatchSpanProcessor(_exporter()))
        trace.set_tracer_provider(provider)


def server_span(name: str, traceparent: str | None) -> trace.Span:
    """With no collector nothing is recorded, but a call still has a trace id, and passes its caller's on."""
    # `tracestate` is left out: it is free text from the caller, and would be copied into every span.
    parent = _W3C.extract({"traceparent": traceparent}) if traceparent else Context()
    span = tracer.start_span(name, parent, trace.SpanKind.SERVER) if _exporting() else trace.get_current_span(parent)
    return _with_trace_id(span)


def consumer_span(name: str, traceparents: Collection[str]) -> trace.Span:
    """For a batch of messages. It continues their trace if they have one between them, and otherwise links to each."""
    parents = [_W3C.extract({"traceparent": traceparent}) for traceparent in traceparents]
    parent = parents[0] if len(parents) == 1 else Context()
    if not _exporting():
        return _with_trace_id(trace.get_current_span(parent))
    contexts = (trace.get_current_span(each).get_span_context() for each in parents if each is not parent)
    links = [trace.Link(context) for context in contexts if context.is_valid]
    return tracer.start_span(name, parent, trace.SpanKind.CONSUMER, links=links)


def _with_trace_id(span: trace.Span) -> trace.Span:
    if span.get_span_context().is_valid:
        return span
    # Ids that begin with the time go to one page of the store's index, and not each to its own.
    trace_id = int(time.time()) << 96 | random.getrandbits(96)
    return trace.NonRecordingSpan(trace.SpanContext(trace_id, random.getrandbits(64), is_remote=False))


def remote_span(traceparent: str) -> trace.Span:
    """The span that another of our processes began."""
    return trace.get_current_span(_W3C.extract({"traceparent": traceparent}))


def is_recorded(traceparent: str) -> bool:
    """Whether the trace is sampled, and there is a collector to send it to."""
    return _exporting() and bool(int(traceparent[-1:] or "0", 16) & trace.TraceFlags.SAMPLED)


def outgoing() -> dict[str, str]:
    headers: dict[str, str] = {}
    _W3C.inject(headers)
    return headers
