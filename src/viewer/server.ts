import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { getErrorMessage, InputError, isInputError } from "../util/errors.ts";
import { maskDeep } from "../util/mask.ts";
import { type PageDocument, renderPageDocument } from "./document.ts";
import { appendLabel, readLabels } from "./label-file.ts";
import type { LiveSource } from "./live-source.ts";
import { isQueryName, QUERIES } from "./queries/index.ts";

const LOOPBACK_ADDRESS = "127.0.0.1";
/** Accepts any port, because an SSH tunnel may forward a different one. */
const LOOPBACK_HOST_PATTERN = /^(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?$/i;
const API_PREFIX = "/api/";
/** A search is in the request line, where one character takes up to nine bytes. */
const MAX_HEADER_BYTES = 131_072;
const MAX_LABEL_BYTES = 16_384;

interface ServerContext {
  liveSource: LiveSource;
  labelsPath: string;
}

export interface ServerHandle {
  /** The URL of the page. */
  url: string;
  /** Stops the server and closes its connections. */
  close(): Promise<void>;
}

interface ApiResponse {
  status: number;
  body: unknown;
  /** The revision of the data source that answered a query. */
  revision?: number;
}

function createErrorResponse(status: number, message: string): ApiResponse {
  return { status, body: { error: message } };
}

function describeError(error: unknown): ApiResponse {
  return createErrorResponse(isInputError(error) ? 400 : 500, getErrorMessage(error));
}

/** Checks `Host` against DNS rebinding, and `Sec-Fetch-Site` and `Origin` against requests from another site's page. */
function isSameOriginRequest({ headers, url }: IncomingMessage): boolean {
  const fetchSite = headers["sec-fetch-site"];
  const isCrossOrigin = fetchSite === "cross-site" || fetchSite === "same-site";
  if (isCrossOrigin && url !== "/") return false;
  if (!LOOPBACK_HOST_PATTERN.test(headers.host ?? "")) return false;
  return headers.origin === undefined || headers.origin === `http://${headers.host}`;
}

async function handleLabelPost(labelsPath: string, request: IncomingMessage): Promise<ApiResponse> {
  const contentLength = Number(request.headers["content-length"]);
  if (Number.isNaN(contentLength) || contentLength > MAX_LABEL_BYTES) {
    return createErrorResponse(413, `a label needs a Content-Length of at most ${MAX_LABEL_BYTES} bytes`);
  }
  return { status: 200, body: appendLabel(labelsPath, await readText(request)) };
}

async function handleApiRequest(context: ServerContext, request: IncomingMessage): Promise<ApiResponse> {
  const { pathname, searchParams } = new URL(`http://${LOOPBACK_ADDRESS}${request.url}`);
  const endpoint = pathname.startsWith(API_PREFIX) ? pathname.slice(API_PREFIX.length) : "";
  if (request.method === "POST" && endpoint === "labels") return handleLabelPost(context.labelsPath, request);
  if (request.method !== "GET") return createErrorResponse(405, `${request.method} is not allowed on ${pathname}`);
  if (endpoint === "labels") return { status: 200, body: readLabels(context.labelsPath) };
  if (endpoint !== "revision" && !isQueryName(endpoint)) return createErrorResponse(404, `path ${pathname} not found`);
  const { source, revision } = context.liveSource.getCurrent();
  if (endpoint === "revision") return { status: 200, body: null, revision };
  try {
    const params = Object.fromEntries(searchParams);
    const result = await QUERIES[endpoint](source, params, () => readLabels(context.labelsPath));
    return { status: 200, body: maskDeep(result), revision };
  } catch (error) {
    return { ...describeError(error), revision };
  }
}

async function handleRequest(
  context: ServerContext,
  page: PageDocument,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const sendText = (status: number, contentType: string, body: string): void => {
    response.writeHead(status, {
      "content-type": `${contentType}; charset=utf-8`,
      "content-security-policy": `${page.contentSecurityPolicy}; frame-ancestors 'none'`,
      "cross-origin-resource-policy": "same-origin",
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    });
    response.end(body);
  };
  const sendJson = ({ status, body, revision }: ApiResponse): void => {
    if (revision !== undefined) response.setHeader("x-source-revision", revision);
    sendText(status, "application/json", JSON.stringify(body));
  };

  if (!isSameOriginRequest(request)) {
    return sendJson(createErrorResponse(403, "only same-origin requests with a loopback Host header are allowed"));
  }
  if (request.method === "GET" && request.url === "/") {
    context.liveSource.invalidate();
    return sendText(200, "text/html", page.html);
  }
  try {
    sendJson(await handleApiRequest(context, request));
  } catch (error) {
    sendJson(describeError(error));
  }
}

/** Serves the page and its API on `port` of the loopback interface. Port 0 selects any free port. */
export async function startServer(context: ServerContext, port: number): Promise<ServerHandle> {
  const page = renderPageDocument();
  const server = createServer({ maxHeaderSize: MAX_HEADER_BYTES }, (request, response) =>
    handleRequest(context, page, request, response),
  );
  await once(server.listen(port, LOOPBACK_ADDRESS), "listening").catch((error) => {
    throw new InputError(
      `cannot listen on port ${port} (${error.code}); choose another with --port, or 0 for any free port`,
    );
  });
  return {
    url: `http://${LOOPBACK_ADDRESS}:${(server.address() as AddressInfo).port}/`,
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, "close");
    },
  };
}
