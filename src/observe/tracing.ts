import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Log } from "../run/ports.ts";
import { runSpans } from "./spans.ts";
import type { Observer } from "./watch.ts";

export interface Collector {
  readonly url: string;
  readonly protocol: "http/protobuf" | "http/json";
}

export interface Tracing {
  readonly observer: Observer;
  /** Sends the spans that are left. It never rejects. */
  close(): Promise<void>;
}

/** The SDK reads the other `OTEL_*` variables itself: headers, certificates, sampler, batching and resource. */
export function openTracing({ url, protocol }: Collector, log: Log): Tracing {
  const exporter = protocol === "http/json" ? new JsonExporter({ url }) : new ProtobufExporter({ url });
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": "countersign" }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(loggingFailures(exporter, log))],
  });
  return { observer: runSpans(provider.getTracer("countersign")), close: () => provider.shutdown().catch(() => {}) };
}

/** The SDK would drop them without a word. */
function loggingFailures(exporter: SpanExporter, log: Log): SpanExporter {
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        const reason = result.error && (result.error.message || result.error.name);
        if (reason) log.warn({ reason, spans: spans.length }, "Dropped spans. Check OTEL_EXPORTER_OTLP_ENDPOINT.");
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
