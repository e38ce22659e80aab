import { InputError } from "../util/errors.ts";
import { agentDojoImporter } from "./agentdojo/import.ts";
import { anthropicMessagesImporter, openaiChatImporter, openaiResponsesImporter } from "./api-records/import.ts";
import { clineImporter } from "./cline/import.ts";
import { clineUiImporter } from "./cline/ui-messages.ts";
import { csvImporter } from "./csv/import.ts";
import { evalsImporter } from "./evals/import.ts";
import { harborImporter } from "./harbor/import.ts";
import type { Importer } from "./importer.ts";
import { inspectImporter } from "./inspect/import.ts";
import { messagesImporter, parquetImporter } from "./messages/import.ts";
import { miniSweAgentImporter } from "./mini-swe-agent/import.ts";
import { openCodeImporter } from "./opencode/session.ts";
import { openHandsImporter } from "./openhands/import.ts";
import { otelImporter } from "./otel/import.ts";
import { plainImporter } from "./plain/import.ts";
import { promptfooImporter } from "./promptfoo/import.ts";
import { AGENT_LOG_IMPORTERS } from "./shared/agent-log.ts";
import { sweAgentImporter } from "./swe-agent/import.ts";
import { sweBenchImporter } from "./swebench/import.ts";
import { pilotImporter } from "./tau/pilot.ts";
import { tau1Importer } from "./tau/tau1.ts";
import { tau2Importer } from "./tau/tau2.ts";
import { terminalBenchImporter } from "./terminal-bench/import.ts";
import { toolathlonImporter } from "./toolathlon/import.ts";
import { braintrustImporter } from "./traces/braintrust.ts";
import { langfuseImporter } from "./traces/langfuse.ts";
import { langSmithImporter } from "./traces/langsmith.ts";
import { vercelImporter } from "./vercel/import.ts";
import { verifiersImporter } from "./verifiers/import.ts";
import { verifiersTracesImporter } from "./verifiers/traces.ts";

/** Every format, in detection order. The first match wins, so formats with the least specific detection come last. */
export const IMPORTERS: Importer[] = [
  tau2Importer,
  tau1Importer,
  pilotImporter,
  evalsImporter,
  vercelImporter,
  inspectImporter,
  harborImporter,
  ...AGENT_LOG_IMPORTERS,
  openCodeImporter,
  clineImporter,
  clineUiImporter,
  terminalBenchImporter,
  agentDojoImporter,
  toolathlonImporter,
  verifiersImporter,
  verifiersTracesImporter,
  promptfooImporter,
  langfuseImporter,
  braintrustImporter,
  langSmithImporter,
  openHandsImporter,
  sweAgentImporter,
  miniSweAgentImporter,
  otelImporter,
  openaiResponsesImporter,
  anthropicMessagesImporter,
  openaiChatImporter,
  messagesImporter,
  parquetImporter,
  sweBenchImporter,
  plainImporter,
  csvImporter,
];

export const FORMAT_NAMES: string[] = IMPORTERS.map((importer) => importer.name);

/** Returns whether `importer` requires only an array of messages, which the head of another format may also have. */
export function isGenericFormat(importer: Importer): boolean {
  return ["plain", "openai-chat", "messages"].includes(importer.name);
}

/** Returns the importer of the format `name`, or throws an `InputError`. */
export function getImporter(name: string): Importer {
  const importer = IMPORTERS.find((candidate) => candidate.name === name);
  if (!importer) throw new InputError(`unknown format "${name}"; the formats are ${FORMAT_NAMES.join(", ")}`);
  return importer;
}
