import { claudeSessionImporter } from "../claude-code/session.ts";
import { claudeStreamImporter } from "../claude-code/stream.ts";
import { codexExecImporter } from "../codex/exec.ts";
import { codexRolloutImporter } from "../codex/rollout.ts";
import { copilotImporter } from "../copilot-cli/import.ts";
import { cursorStreamImporter } from "../cursor/stream.ts";
import { cursorTranscriptImporter } from "../cursor/transcript.ts";
import { geminiSessionImporter } from "../gemini-cli/session.ts";
import { geminiStreamImporter } from "../gemini-cli/stream.ts";
import type { FilePreview, Importer } from "../importer.ts";
import { openCodeStreamImporter } from "../opencode/stream.ts";
import { piImporter } from "../pi/import.ts";

/** The importers of the coding agents' logs that have one event a line, in detection order. */
export const AGENT_LOG_IMPORTERS: Importer[] = [
  claudeStreamImporter,
  claudeSessionImporter,
  codexRolloutImporter,
  codexExecImporter,
  cursorStreamImporter,
  cursorTranscriptImporter,
  openCodeStreamImporter,
  geminiSessionImporter,
  geminiStreamImporter,
  copilotImporter,
  piImporter,
];

/** Returns the importer that detects the `lines` of a coding agent's log, if any does. */
export function detectAgentLog(lines: unknown[]): Importer | undefined {
  const preview: FilePreview = { path: "-", head: Buffer.alloc(0), complete: true, layout: "lines", samples: lines };
  return AGENT_LOG_IMPORTERS.find((importer) => importer.detect(preview));
}
