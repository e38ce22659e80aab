import { computeFingerprint } from "../../model/fingerprint.ts";
import { InputError } from "../../util/errors.ts";

/** A provider's settings. Its variables are `${variablePrefix}_BASE_URL` and `${variablePrefix}_API_KEY`. */
interface ProviderConfig {
  variablePrefix: string;
  defaultUrl?: string;
  requiresKey?: boolean;
  /** The server runs the model itself. Any other server on loopback may be a proxy for a paid API. */
  selfHosted?: boolean;
}

const PROVIDERS = {
  anthropic: { variablePrefix: "ANTHROPIC", defaultUrl: "https://api.anthropic.com", requiresKey: true },
  openai: { variablePrefix: "OPENAI", defaultUrl: "https://api.openai.com/v1", requiresKey: true },
  openrouter: { variablePrefix: "OPENROUTER", defaultUrl: "https://openrouter.ai/api/v1", requiresKey: true },
  ollama: { variablePrefix: "OLLAMA", defaultUrl: "http://127.0.0.1:11434/v1", selfHosted: true },
  vllm: { variablePrefix: "VLLM", defaultUrl: "http://127.0.0.1:8000/v1", selfHosted: true },
  "llama-cpp": { variablePrefix: "LLAMA_CPP", defaultUrl: "http://127.0.0.1:8080/v1", selfHosted: true },
  "openai-compatible": { variablePrefix: "OPENAI_COMPATIBLE" },
} satisfies Record<string, ProviderConfig>;

export type ProviderName = keyof typeof PROVIDERS;

export const PROVIDER_NAMES = Object.keys(PROVIDERS) as ProviderName[];

export interface Endpoint {
  provider: ProviderName;
  baseUrl: string;
  /** Empty if the provider requires no key and none is set. */
  apiKey: string;
}

const URL_HASH_LENGTH = 8;
const LOOPBACK_HOSTNAME = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;
/** A local Ollama server forwards a model with this tag to a paid service. */
const OLLAMA_CLOUD_TAG = /[:-]cloud$/i;

/** Splits the model ID `PROVIDER/NAME`. An ID that does not start with a provider is the name of an Anthropic model. */
export function parseModelId(model: string): { provider: ProviderName; name: string } {
  const provider = PROVIDER_NAMES.find((name) => model.toLowerCase().startsWith(`${name}/`));
  return provider ? { provider, name: model.slice(provider.length + 1) } : { provider: "anthropic", name: model };
}

/** Returns undefined if the URL is missing or invalid. */
function resolveBaseUrl(provider: ProviderName): URL | undefined {
  const { variablePrefix, defaultUrl }: ProviderConfig = PROVIDERS[provider];
  const text = process.env[`${variablePrefix}_BASE_URL`]?.trim() || defaultUrl || "";
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) return undefined;
  if (url.pathname === "/" && defaultUrl) url.pathname = new URL(defaultUrl).pathname;
  return url;
}

function formatBaseUrl(url: URL): string {
  return url.href.replace(/\/$/, "");
}

/** Reads the URL and the key of `provider` from its own environment variables, and never from another provider's. */
export function resolveEndpoint(provider: ProviderName): Endpoint {
  const { variablePrefix, requiresKey }: ProviderConfig = PROVIDERS[provider];
  const keyVariable = `${variablePrefix}_API_KEY`;
  const apiKey = process.env[keyVariable]?.trim() ?? "";
  if (!apiKey && requiresKey) throw new InputError(`${keyVariable} must be set to send requests to a model`);
  if (/[^!-~]/.test(apiKey)) {
    throw new InputError(`${keyVariable} must contain only printable ASCII characters, without spaces`);
  }
  const url = resolveBaseUrl(provider);
  if (!url) {
    // The message omits the value, which may contain a password.
    throw new InputError(`${variablePrefix}_BASE_URL must be an http:// or https:// URL without a user or password`);
  }
  return { provider, baseUrl: formatBaseUrl(url), apiKey };
}

/**
 * Identifies the server of `model`, because two servers can have different weights under one name. Returns undefined
 * for the provider's default URL, and for Anthropic, whose model IDs mean the same behind any gateway.
 */
export function getEndpointId(model: string): string | undefined {
  const { provider } = parseModelId(model);
  const { defaultUrl }: ProviderConfig = PROVIDERS[provider];
  const url = provider === "anthropic" ? undefined : resolveBaseUrl(provider);
  if (!url || formatBaseUrl(url) === defaultUrl) return undefined;
  // The path and the query are hashed, because they may contain a token.
  return `${url.host}#${computeFingerprint(formatBaseUrl(url)).slice(0, URL_HASH_LENGTH)}`;
}

/** Returns whether `model` runs on this machine, and so costs nothing. */
export function isLocalModel(model: string): boolean {
  const { provider, name } = parseModelId(model);
  const { selfHosted }: ProviderConfig = PROVIDERS[provider];
  if (!selfHosted || OLLAMA_CLOUD_TAG.test(name)) return false;
  const url = resolveBaseUrl(provider);
  // Nothing is sent to an invalid URL, and `resolveEndpoint` gives a clearer error than a missing price would.
  return !url || LOOPBACK_HOSTNAME.test(url.hostname);
}

/** Throws unless the provider of `model` has the Message Batches API. */
export function assertSupportsBatches(model: string): void {
  if (parseModelId(model).provider !== "anthropic") {
    throw new InputError(`--batch supports only Anthropic's models, not ${model}`);
  }
}
