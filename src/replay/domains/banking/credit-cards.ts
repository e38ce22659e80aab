// The discoverable tools that change credit card accounts.
import { isObject, type Json, type JsonObject } from "../../../util/json.ts";
import { type Tools, throwToolError } from "../../domain.ts";
import { formatFixed, isPythonEqual, parseString, toFloat, toOperand } from "../python.ts";
import {
  addNewRecord,
  addRecord,
  type BankingState,
  filterRecords,
  findRecord,
  getBalance,
  getRecord,
  parseMoney,
  requireOwner,
  TODAY,
} from "./data.ts";
import { computeId, toPythonText } from "./ids.ts";
import {
  type BankingContext,
  defineBankingTool,
  rejectCall,
  requireChoice,
  requireNonNull,
  requirePositiveFloat,
  requirePositiveInteger,
  requireValues,
} from "./tool.ts";

const REPLACEMENT_REASONS = ["fraud_suspected", "lost", "stolen", "damaged", "expired", "other"];
const CLOSURE_REASONS = [
  "annual_fee",
  "not_using_card",
  "found_better_card",
  "unhappy_with_rewards",
  "simplifying_finances",
  "negative_experience",
  "other",
];
const CREDIT_REASONS = [
  "goodwill_adjustment",
  "promotional_credit",
  "annual_fee_reversal",
  "late_fee_reversal",
  "interest_charge_reversal",
  "dispute_resolution",
  "price_match",
  "retention_offer",
  "error_correction",
  "other",
];
const FLAG_TYPES = ["annual_fee_waived", "promotional_apr", "rewards_bonus", "other"];
const FLAG_REASONS = ["retention_offer", "loyalty_benefit", "promotional", "error_correction", "other"];
const DENIAL_REASONS = [
  "insufficient_account_age",
  "cooldown_period_active",
  "pending_disputes",
  "pending_replacement_card",
  "past_due_balance",
  "high_utilization",
  "insufficient_payment_history",
  "requested_amount_exceeds_limit",
  "other",
];
const CARD_PARAMETERS = ["credit_card_account_id", "user_id"] as const;

type CardArguments = Record<(typeof CARD_PARAMETERS)[number], Json>;

/**
 * Rejects the call unless a query finds the card account `id`. τ² pastes `id` into the JSON text of the query, and
 * treats a query that is not valid JSON as a match.
 */
export function requireCardAccount(db: BankingState, id: Json, context: BankingContext): void {
  let query: JsonObject;
  try {
    query = JSON.parse(`{"account_id": "${toPythonText(id, context)}"}`);
  } catch {
    return;
  }
  const isMatch = (account: JsonObject): boolean =>
    Object.entries(query).every(([field, value]) => isPythonEqual(account[field] ?? null, value));
  const accountWithKey = isObject(query.account_id) ? undefined : db.credit_card_accounts[String(query.account_id)];
  if (accountWithKey && isMatch(accountWithKey)) return;
  if (!Object.values(db.credit_card_accounts).some(isMatch)) rejectCall(`no credit card account ${JSON.stringify(id)}`);
}

/** Returns the ID of a card transaction. Each argument but `amount` must be a string. */
export function computeTransactionId(
  context: BankingContext,
  userId: Json,
  cardType: Json,
  merchant: Json,
  amount: Json,
  category: Json,
): string {
  const parts = [userId, cardType, merchant, formatFixed(toOperand(amount)), category].map(parseString);
  return `txn_${computeId(context, 12, "transaction", ...parts)}`;
}

function getOwnedCardAccount(db: BankingState, args: CardArguments): JsonObject {
  const account = getRecord(db.credit_card_accounts, args.credit_card_account_id, "credit card account");
  requireOwner(account, args.user_id);
  return account;
}

/** Returns the ID and the common fields of a request to raise a credit limit by `increase`. */
function createLimitRequest(
  { credit_card_account_id, user_id }: CardArguments,
  increase: number,
  context: BankingContext,
): CardArguments & { request_id: string } {
  const id = computeId(context, 12, "cli_request", credit_card_account_id, user_id, formatFixed(increase));
  return { request_id: `cli_${id}`, credit_card_account_id, user_id };
}

function isEligibleForIncrease(db: BankingState, account: JsonObject, args: CardArguments): boolean {
  const hasStatus = (records: JsonObject[], statuses: string[]): boolean =>
    records.some(({ status }) => statuses.includes(status as string));
  const disputes = filterRecords(db.transaction_disputes, "user_id", args.user_id);
  const orders = filterRecords(db.credit_card_orders, "credit_card_account_id", args.credit_card_account_id);
  return (
    !hasStatus(disputes, ["SUBMITTED", "UNDER_REVIEW", "PENDING"]) &&
    !hasStatus(orders, ["PENDING", "PROCESSING", "SHIPPED"]) &&
    !["PAST_DUE", "DELINQUENT", "COLLECTIONS", "CLOSED"].includes(String(account.account_status).toUpperCase())
  );
}

export const CREDIT_CARD_TOOLS: Tools<BankingState> = {
  update_transaction_rewards_3847: defineBankingTool(["transaction_id", "new_rewards_earned"], (db, args) => {
    requireValues(args, "transaction_id", "new_rewards_earned");
    getRecord(db.credit_card_transaction_history, args.transaction_id, "transaction").rewards_earned =
      args.new_rewards_earned;
  }),

  order_replacement_credit_card_7291: defineBankingTool(
    [...CARD_PARAMETERS, "shipping_address", "reason"],
    (db, args, context) => {
      requireValues(args, ...CARD_PARAMETERS, "shipping_address");
      const reason = requireChoice(args.reason, REPLACEMENT_REASONS);
      requireCardAccount(db, args.credit_card_account_id, context);
      const digest = computeId(context, 12, "credit_card_order", args.credit_card_account_id, args.user_id, reason);
      const id = `ccord_${digest}`;
      addNewRecord(db.credit_card_orders, id, {
        order_id: id,
        ...args,
        order_date: TODAY,
        status: "ORDERED",
        old_card_cancelled: true,
      });
      Object.assign(findRecord(db.credit_card_accounts, args.credit_card_account_id) ?? {}, {
        status: "CLOSED",
        closed_date: TODAY,
      });
    },
    { expedited_shipping: false },
  ),

  log_credit_card_closure_reason_4521: defineBankingTool(
    [...CARD_PARAMETERS, "closure_reason"],
    (db, args, context) => {
      requireValues(args, ...CARD_PARAMETERS);
      requireChoice(args.closure_reason, CLOSURE_REASONS);
      const id = `clsr_${computeId(context, 12, "closure_reason", args.credit_card_account_id, args.user_id)}`;
      addRecord(db.credit_card_closure_reasons, id, { record_id: id, ...args, logged_at: TODAY, status: "LOGGED" });
    },
  ),

  apply_statement_credit_8472: defineBankingTool([...CARD_PARAMETERS, "amount", "reason"], (db, args, context) => {
    requireValues(args, ...CARD_PARAMETERS, "reason");
    requireNonNull(args, "amount");
    const amount = requirePositiveFloat(toOperand(args.amount));
    const reason = requireChoice(args.reason, CREDIT_REASONS);
    const { credit_card_account_id, user_id } = args;
    requireCardAccount(db, credit_card_account_id, context);
    const category = "Statement Credit";
    const id = computeTransactionId(context, user_id, "STATEMENT_CREDIT", reason, amount, category);
    addNewRecord(db.credit_card_transaction_history, id, {
      transaction_id: id,
      user_id,
      credit_card_account_id,
      credit_card_type: "N/A",
      merchant_name: "Rho-Bank Statement Credit",
      transaction_amount: `-$${formatFixed(amount)}`,
      transaction_date: TODAY,
      category,
      status: "COMPLETED",
      rewards_earned: "0 points",
      credit_reason: reason,
    });
  }),

  apply_credit_card_account_flag_6147: defineBankingTool(
    [...CARD_PARAMETERS, "flag_type", "expiration_date", "reason"],
    (db, args, context) => {
      requireValues(args, ...CARD_PARAMETERS, "expiration_date");
      const flagType = requireChoice(args.flag_type, FLAG_TYPES);
      requireChoice(args.reason, FLAG_REASONS);
      requireCardAccount(db, args.credit_card_account_id, context);
      const digest = computeId(
        context,
        12,
        "account_flag",
        args.credit_card_account_id,
        flagType,
        args.expiration_date,
      );
      const id = `ccflag_${digest}`;
      addNewRecord(db.credit_card_account_flags, id, {
        flag_id: id,
        ...args,
        effective_date: TODAY,
        applied_at: TODAY,
        status: "ACTIVE",
      });
    },
  ),

  close_credit_card_account_7834: defineBankingTool([...CARD_PARAMETERS], (db, args, context) => {
    requireValues(args, ...CARD_PARAMETERS);
    requireCardAccount(db, args.credit_card_account_id, context);
    const account = getRecord(db.credit_card_accounts, args.credit_card_account_id, "credit card account");
    Object.assign(account, { status: "CLOSED", closed_date: TODAY, closed_by: args.user_id });
  }),

  pay_credit_card_from_checking_9182: defineBankingTool(
    [...CARD_PARAMETERS, "checking_account_id", "amount"],
    (db, args) => {
      requireValues(args, ...CARD_PARAMETERS, "checking_account_id");
      const amount = requirePositiveFloat(args.amount);
      const checking = getRecord(db.accounts, args.checking_account_id, "account");
      requireOwner(checking, args.user_id);
      requireChoice(checking.class, ["checking"]);
      const balance = getBalance(checking);
      if (amount > balance) rejectCall(`the amount exceeds the checking balance of ${balance}`);
      const card = getOwnedCardAccount(db, args);
      const cardBalance = parseMoney(card.current_balance) ?? 0;
      if (amount > cardBalance) rejectCall(`the amount exceeds the card balance of ${cardBalance}`);
      checking.current_holdings = formatFixed(balance - amount);
      card.current_balance = `$${formatFixed(cardBalance - amount)}`;
    },
  ),

  submit_credit_limit_increase_request_7392: defineBankingTool(
    [...CARD_PARAMETERS, "requested_increase_amount"],
    (db, args, context) => {
      requireValues(args, ...CARD_PARAMETERS);
      const increase = requirePositiveInteger(args.requested_increase_amount);
      getOwnedCardAccount(db, args);
      const request = createLimitRequest(args, increase, context);
      addNewRecord(db.credit_limit_increase_requests, request.request_id, {
        ...request,
        requested_increase_amount: increase,
        submitted_at: TODAY,
        status: "PENDING",
      });
    },
  ),

  approve_credit_limit_increase_5847: defineBankingTool(
    [...CARD_PARAMETERS, "new_credit_limit"],
    (db, args, context) => {
      requireValues(args, ...CARD_PARAMETERS);
      requireNonNull(args, "new_credit_limit");
      const account = getOwnedCardAccount(db, args);
      if (!isEligibleForIncrease(db, account, args)) rejectCall("the account is not eligible for a higher limit");
      const previousLimit = parseMoney(account.credit_limit) ?? 0;
      const newLimit = toFloat(args.new_credit_limit) ?? throwToolError("new_credit_limit is not a number");
      account.credit_limit = `$${formatFixed(newLimit)}`;
      const request = createLimitRequest(args, newLimit - previousLimit, context);
      addRecord(db.credit_limit_increase_requests, request.request_id, {
        ...request,
        previous_limit: `$${formatFixed(previousLimit)}`,
        new_limit: account.credit_limit,
        increase_amount: `$${formatFixed(newLimit - previousLimit)}`,
        decision_date: TODAY,
        status: "APPROVED",
      });
    },
  ),

  deny_credit_limit_increase_5848: defineBankingTool([...CARD_PARAMETERS, "denial_reason"], (db, args, context) => {
    requireValues(args, ...CARD_PARAMETERS);
    const denial_reason = requireChoice(args.denial_reason, DENIAL_REASONS);
    getRecord(db.credit_card_accounts, args.credit_card_account_id, "credit card account");
    const request = createLimitRequest(args, 0, context);
    addRecord(db.credit_limit_increase_requests, request.request_id, {
      ...request,
      denial_reason,
      decision_date: TODAY,
      status: "DENIED",
    });
  }),
};
