// The program of a grading thread or process. It handles the requests in messages.ts.
import { parentPort } from "node:worker_threads";
import { type Archive, openArchiveFile } from "../../archive/archive.ts";
import { createRunStore } from "../../archive/run-store.ts";
import { getErrorMessage, InputError } from "../../util/errors.ts";
import { getRecorder } from "../dependencies/recorder.ts";
import { describeGrader, evaluateOptions } from "../grader-description.ts";
import { createGraderInstance, type GradeResponse, type GraderInstance } from "../grader-instance.ts";
import { runSurvey } from "../run-survey.ts";
import { CANNOT_START } from "./error-labels.ts";
import { heartbeat, NO_RUN_INDEX } from "./heartbeat.ts";
import {
  type BatchRequest,
  decodeInputFiles,
  type StartRequest,
  type WorkerMessage,
  type WorkerReply,
  type WorkerRequest,
} from "./messages.ts";
import { type AskMessage, createAskClient } from "./remote-ask.ts";
import { PayloadRunStore } from "./run-payload.ts";
import { enableSandbox, importUserGrader, prepareImports } from "./sandbox.ts";

const sendMessage: (message: WorkerReply | AskMessage) => void =
  parentPort?.postMessage.bind(parentPort) ?? process.send?.bind(process) ?? process.abort;
// Some libraries call `process.send` to notify a process manager. The parent would read such a message as a reply.
process.send = undefined;

const askClient = createAskClient(sendMessage);
let archive: Archive | undefined;
let payloadStore: PayloadRunStore | undefined;
let grader: GraderInstance | undefined;

function openReadonly(path: string): Archive {
  const open = (): Archive => openArchiveFile(path, true);
  archive ??= getRecorder()?.runUntraced(open) ?? open();
  return archive;
}

async function startGrader({ config, source, files, canAsk, keysOnly }: StartRequest): Promise<void> {
  await prepareImports(config);
  if (typeof source !== "string") payloadStore = new PayloadRunStore(source);
  const store = payloadStore ?? createRunStore(openReadonly(source as string));
  grader = await createGraderInstance(config, store, {
    ask: canAsk ? askClient.ask : undefined,
    keysOnly,
    contents: decodeInputFiles(files),
  });
}

async function gradeBatch({ batch, payload }: BatchRequest): Promise<GradeResponse[]> {
  if (payload) payloadStore?.loadPayload(payload);
  const responses = await (grader as GraderInstance).gradeBatch(batch, (index) => heartbeat.recordHeartbeat(index));
  for (const { verdict } of responses) {
    if (verdict?.outcome === "error" && verdict.label === CANNOT_START) {
      throw new InputError(JSON.parse(verdict.detail ?? "{}").reason ?? CANNOT_START);
    }
  }
  return responses;
}

async function closeWorker(): Promise<never> {
  // Every verdict has been sent, so a failed teardown does not affect the result.
  await grader?.close().catch(() => undefined);
  archive?.close();
  process.exit();
}

async function handleRequest(request: WorkerRequest): Promise<unknown> {
  switch (request.kind) {
    case "describe":
      return describeGrader(await importUserGrader(request.url, request.path));
    case "evaluate":
      return evaluateOptions(await importUserGrader(request.url, request.path), request.options);
    case "survey":
      await prepareImports(request.config);
      return runSurvey(openReadonly(request.archivePath), request.config, decodeInputFiles(request.files));
    case "operation": {
      const library = await import(new URL("./index.js", import.meta.url).href);
      return library[request.operation](openReadonly(request.archivePath), request.options);
    }
    case "start":
      return startGrader(request);
    case "grade":
      return gradeBatch(request);
    case "close":
      return closeWorker();
  }
}

(parentPort ?? process).on("message", async (message: WorkerMessage) => {
  if (message.kind === "sandbox") return enableSandbox(message.sandbox);
  if (message.kind === "answer") return askClient.handleAnswer(message);
  heartbeat.recordHeartbeat(NO_RUN_INDEX);
  try {
    const value = await handleRequest(message);
    // What `verdicts` and `asksModel` read stays in the recorder, and is reported with the first verdicts.
    const dependencies = message.kind === "evaluate" ? undefined : getRecorder()?.takeDependencies();
    sendMessage({ value, dependencies });
  } catch (error) {
    sendMessage({ error: getErrorMessage(error) });
  }
  heartbeat.markIdle();
});
