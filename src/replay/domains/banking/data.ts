import { isObject, type Json, type JsonObject } from "../../../util/json.ts";
import type { OptionalJson } from "../../compare.ts";
import { throwToolError } from "../../domain.ts";
import { listKeys, peekEntry } from "../../overlay.ts";
import { toFloat } from "../python.ts";
import { rejectCall } from "./tool.ts";

export const TABLE_NAMES = [
  "accounts",
  "agent_discoverable_tools",
  "bank_account_transaction_history",
  "cash_back_disputes",
  "credit_card_account_flags",
  "credit_card_accounts",
  "credit_card_applications",
  "credit_card_closure_reasons",
  "credit_card_orders",
  "credit_card_transaction_history",
  "credit_limit_increase_requests",
  "debit_card_disputes",
  "debit_card_orders",
  "debit_cards",
  "human_transfer_requests",
  "payment_history",
  "referrals",
  "task_config",
  "transaction_disputes",
  "user_discoverable_tool_calls",
  "user_discoverable_tools",
  "users",
  "verification_history",
] as const;

export type Table = Record<string, JsonObject>;
/** Each table maps an ID to its record. The `data` level and the `notes` of τ²'s tables are omitted. */
export type BankingState = Record<(typeof TABLE_NAMES)[number], Table>;

export const TODAY = "11/14/2025";
const TODAY_MS = Date.UTC(2025, 10, 14);
const DAY_MS = 86_400_000;

/** Returns the records of each table in `database`, which has τ²'s layout. Any other key is ignored, as in τ². */
export function extractTables(database: JsonObject): BankingState {
  const tables = TABLE_NAMES.map((name) => {
    const table = database[name];
    return [name, isObject(table) && isObject(table.data) ? table.data : {}];
  });
  return Object.fromEntries(tables);
}

export function findRecord(table: Table, id: OptionalJson): JsonObject | undefined {
  if (typeof id === "object" && id !== null) throwToolError(`${JSON.stringify(id)} is not an ID`);
  return typeof id === "string" && id in table ? table[id] : undefined;
}

export function getRecord(table: Table, id: OptionalJson, entityName: string): JsonObject {
  return findRecord(table, id) ?? rejectCall(`no ${entityName} ${JSON.stringify(id)}`);
}

/** Adds `record` unless `id` is in use. Returns whether it did. */
export function addRecord(table: Table, id: string, record: JsonObject): boolean {
  if (id in table) return false;
  table[id] = record;
  return true;
}

/** Adds `record`, and rejects the call if `id` is in use. */
export function addNewRecord(table: Table, id: string, record: JsonObject): void {
  if (!addRecord(table, id, record)) rejectCall(`the record ${id} already exists`);
}

export function filterRecords(table: Table, field: string, value: OptionalJson): JsonObject[] {
  // Only the matching records are copied.
  return listKeys(table)
    .filter((id) => ((peekEntry(table, id) as JsonObject)[field] ?? null) === (value ?? null))
    .map((id) => table[id] as JsonObject);
}

export function requireStatus(record: JsonObject, statuses: string[]): void {
  if (!statuses.includes(record.status as string))
    rejectCall(`the status is ${record.status}, not ${statuses.join(" or ")}`);
}

export function requireOwner(record: JsonObject, userId: Json): void {
  if (record.user_id !== userId) rejectCall(`the account does not belong to the user ${JSON.stringify(userId)}`);
}

/** Returns the account `id`, and rejects the call unless it is open. */
export function getOpenAccount(db: BankingState, id: Json): JsonObject {
  const account = getRecord(db.accounts, id, "account");
  requireStatus(account, ["ACTIVE", "OPEN"]);
  return account;
}

/** Parses an amount such as "$1,200.50". Returns `undefined` if it is not one. */
export function parseMoney(value: OptionalJson): number | undefined {
  return toFloat(typeof value === "string" ? value.replace(/[$,]/g, "") : value);
}

export function getBalance(account: JsonObject): number {
  const balance = "current_holdings" in account ? account.current_holdings : account.balance;
  if (typeof balance !== "string") return toFloat(balance) ?? 0;
  return parseMoney(balance) ?? throwToolError(`the balance ${JSON.stringify(balance)} is not a number`);
}

/** Returns the days since `account` was opened, or `undefined` if its `date_opened` is not a MM/DD/YYYY date. */
export function getAccountAgeDays({ date_opened }: JsonObject): number | undefined {
  const [, month, day, year] = (/^(\d\d?)\/(\d\d?)\/(\d{4})$/.exec(String(date_opened)) ?? []).map(Number);
  const date = new Date(Date.UTC(year as number, (month as number) - 1, day));
  const isValid = date.getUTCMonth() + 1 === month && date.getUTCDate() === day;
  return isValid ? (TODAY_MS - date.getTime()) / DAY_MS : undefined;
}
