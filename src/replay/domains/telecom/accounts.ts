import type { Json } from "../../../util/json.ts";
import { throwToolError } from "../../domain.ts";
import type { DomainVariant } from "../common.ts";
import { parseString } from "../python.ts";
import type { Bill, Customer, Line, Plan, TelecomState } from "./data.ts";

const TODAY = "2025-02-25";

function getRowByField<Row>(rows: Row[], field: keyof Row & string, value: Json): Row {
  return rows.find((row) => row[field] === value) ?? throwToolError(`no row has the ${field} ${JSON.stringify(value)}`);
}

export const getCustomer = (db: TelecomState, id: Json): Customer => getRowByField(db.customers, "customer_id", id);
export const getLine = (db: TelecomState, id: Json): Line => getRowByField(db.lines, "line_id", id);
const getBill = (db: TelecomState, id: Json): Bill => getRowByField(db.bills, "bill_id", id);
export const getPlan = (db: TelecomState, line: Line): Plan => getRowByField(db.plans, "plan_id", line.plan_id);

/** Returns the row that has the number `phone`. τ² 2.0 compares only digits, and rejects an ambiguous number. */
function getRowByPhone<Row>(
  rows: Row[],
  listNumbers: (row: Row) => string[],
  phone: Json,
  { version }: DomainVariant,
): Row {
  const normalize = (number: Json): Json => (version === "2.0" ? parseString(number).replace(/\D/g, "") : number);
  const expected = normalize(phone);
  const hasNumber = (row: Row): boolean => listNumbers(row).some((number) => normalize(number) === expected);
  const match = rows.find(hasNumber);
  const isAmbiguous = version === "2.0" && (match !== rows.findLast(hasNumber) || expected === "");
  return (isAmbiguous ? undefined : match) ?? throwToolError(`no row has the number ${JSON.stringify(phone)}`);
}

export function getCustomerByPhone(db: TelecomState, phone: Json, variant: DomainVariant): Customer {
  const listNumbers = ({ phone_number, line_ids }: Customer): string[] => [
    phone_number,
    ...line_ids.map((id) => getLine(db, id).phone_number),
  ];
  return getRowByPhone(db.customers, listNumbers, phone, variant);
}

export function getCustomerLine(
  db: TelecomState,
  { customer_id, line_id }: { customer_id: Json; line_id: Json },
): Line {
  if (!getCustomer(db, customer_id).line_ids.includes(line_id as string)) {
    throwToolError(`${customer_id} has no line ${JSON.stringify(line_id)}`);
  }
  return getLine(db, line_id);
}

export function getCustomerBill(db: TelecomState, customer: Customer, id: Json): Bill {
  return customer.bill_ids.includes(id as string)
    ? getBill(db, id)
    : throwToolError(`${customer.customer_id} has no bill ${JSON.stringify(id)}`);
}

export function findBillByStatus(db: TelecomState, customer: Customer, status: Bill["status"]): Bill | undefined {
  return customer.bill_ids.map((id) => getBill(db, id)).find((bill) => bill.status === status);
}

/** Adds an empty bill for `month` to `customer`. `month` is the one before or after `TODAY`; both have 31 days. */
export function createBill(
  db: TelecomState,
  customer: Customer,
  bill_id: string,
  month: "2025-01" | "2025-03",
  status: Bill["status"],
): Bill {
  const bill: Bill = {
    bill_id,
    customer_id: customer.customer_id,
    period_start: `${month}-01`,
    period_end: `${month}-31`,
    issue_date: `${month}-01`,
    due_date: `${month}-15`,
    total_due: 0,
    line_items: [],
    status,
  };
  db.bills.push(bill);
  customer.bill_ids.push(bill_id);
  return bill;
}

export function addCharge(bill: Bill, amount: number, description: string): void {
  bill.line_items.push({ description, amount, date: TODAY, item_type: amount < 0 ? "Credit" : "Charge" });
  bill.total_due += amount;
}

export function suspendLine(line: Line): void {
  if (line.status !== "Active") throwToolError(`line ${line.line_id} is not active`);
  line.status = "Suspended";
  line.suspension_start_date = TODAY;
}

/** Copies the state of the user's line to `db.surroundings`, and applies a completed payment to its bill. */
export function syncTelecomState(db: TelecomState, variant: DomainVariant): void {
  const { surroundings } = db;
  const phone = surroundings.phone_number ?? null;
  if (phone === null) return;
  const line = getRowByPhone(db.lines, (row) => [row.phone_number], phone, variant);
  surroundings.line_active = line.status === "Active";
  surroundings.roaming_allowed = line.roaming_enabled;
  surroundings.mobile_data_usage_exceeded =
    line.data_used_gb >= getPlan(db, line).data_limit_gb + line.data_refueling_gb;
  if (surroundings.payment_request?.paid) {
    getBill(db, surroundings.payment_request.bill_id).status = "Paid";
    surroundings.payment_request = null;
  }
  if (surroundings.payment_request) return;
  const bill = findBillByStatus(db, getCustomerByPhone(db, phone, variant), "Awaiting Payment");
  if (bill) surroundings.payment_request = { bill_id: bill.bill_id, amount_due: bill.total_due, paid: false };
}
