import { describeChange, getPairableVerdict } from "../../analysis/diff.ts";
import type { RunRow } from "../../model/run.ts";
import type { StoredVerdict } from "../../model/verdict.ts";
import { InputError } from "../../util/errors.ts";
import { getRunTitle } from "./entry.ts";
import { type Flag, mergeFlags } from "./flags.ts";
import type { Params } from "./params.ts";
import { type Conversation, type DataSource, toRunRow } from "./source.ts";

export interface SelectorVerdict {
  selector: string;
  verdict: StoredVerdict | null;
  /** The key of the run that `verdict` applies to. In a diff against a snapshot, it may be an earlier attempt. */
  key: string;
}

export interface RunDetail {
  run: RunRow;
  title: string;
  flags: Flag[];
  sides: SelectorVerdict[];
  /** The reasons why the two sides have different outcomes. Empty if they do not. */
  change_reasons: string[];
  conversation: Conversation | null;
}

/** Returns the run `params.key` with its verdict under the selector `params.b`, and under `params.a` if that is set. */
export async function queryRun(source: DataSource, params: Params): Promise<RunDetail> {
  const { key = "", from_key: fromKey = key, a, b = "" } = params;
  const before = a ? await source.findRun(a, fromKey) : undefined;
  const after = await source.findRun(b, key);
  const scoredRun = after ?? before;
  if (!scoredRun) throw new InputError(`No run has the key "${key}" under the selector "${b}".`);

  const run = toRunRow(scoredRun);
  const sides = [{ selector: b, verdict: after?.verdict ?? null, key }];
  if (a) sides.unshift({ selector: a, verdict: before?.verdict ?? null, key: fromKey });
  const [from, to] = [before, after].map((side) => getPairableVerdict(side ?? null)?.outcome);
  const hasChanged = before && after && from && to && from !== to;
  return {
    run,
    title: await getRunTitle(source, run),
    flags: mergeFlags(before, after),
    sides,
    change_reasons: hasChanged ? describeChange(before, after).because : [],
    conversation: await source.getConversation(key),
  };
}
