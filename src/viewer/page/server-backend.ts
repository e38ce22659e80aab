import type { Backend } from "./backend.ts";
import { toQueryString } from "./url-params.ts";

/** Limits how often the page runs its queries again while another process keeps writing to the archive. */
const REFETCH_DELAY_MS = 200;
const POLL_INTERVAL_MS = 2000;

/**
 * Returns a backend that queries the server. It notifies its listeners when a response comes from another revision of
 * the data than the results on screen. While the page is visible and idle, it polls for the revision.
 */
export function createServerBackend(): Backend {
  const listeners = new Set<() => void>();
  /** Null stands for a response without a revision, such as the error for an invalid project file. */
  const seenRevisions = new Set<string | null>();
  let pendingCount = 0;
  const notifyListeners = (): void => {
    for (const listener of listeners) listener();
  };
  const sendQuery = async (path: string): Promise<Response> => {
    pendingCount++;
    try {
      const response = await sendRequest(path);
      seenRevisions.add(response.headers.get("x-source-revision"));
      return response;
    } finally {
      pendingCount--;
      if (pendingCount === 0 && seenRevisions.size > 1) {
        seenRevisions.clear();
        setTimeout(notifyListeners, REFETCH_DELAY_MS);
      }
    }
  };
  setInterval(() => {
    // If the server is unreachable, the next query reports it.
    if (pendingCount === 0 && !document.hidden) sendQuery("api/revision").catch(() => {});
  }, POLL_INTERVAL_MS);
  return {
    runQuery: async (name, params) => readBody(await sendQuery(`api/${name}?${toQueryString(params)}`)),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    loadLabels: async () => readBody(await sendRequest("api/labels")),
    saveLabel: async (label) =>
      readBody(await sendRequest("api/labels", { method: "POST", body: JSON.stringify(label) })),
  };
}

function sendRequest(path: string, init?: RequestInit): Promise<Response> {
  return fetch(path, init).catch(() => {
    throw new Error("Cannot reach the server. Check that `rescore view` is still running.");
  });
}

/** Returns the JSON body of `response`, or throws the error that it reports. */
async function readBody<Body>(response: Response): Promise<Body> {
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}
