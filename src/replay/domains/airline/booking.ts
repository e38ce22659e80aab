import type { Json, JsonObject } from "../../../util/json.ts";
import type { OptionalJson } from "../../compare.ts";
import { defineTool, getEntryOrThrow, type Tool, throwToolError } from "../../domain.ts";
import { convertArgument, type DomainVariant, foldText } from "../common.ts";
import { parseEnum, parseInteger, parseString, toList, toObjectList, toOperand } from "../python.ts";
import type { AirlineState, Departure, Leg, Payment, Reservation, User } from "./data.ts";

const NOW = "2024-05-15T15:00:00";
const NEW_RESERVATION_IDS = ["HATHAT", "HATHAU", "HATHAV"];
const FEES_USD = { insurance: 30, bag: 50 };

type RequestedLeg = Pick<Leg, "flight_number" | "date">;

export const sumAmounts = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);

export function getFee({ currency }: DomainVariant, name: keyof typeof FEES_USD): number {
  return FEES_USD[name] * (currency?.scale ?? 1);
}

/** Returns the key of `table` for `id`. τ² 2.0 ignores case, accents and padding if one key then matches. */
export function resolveId({ version }: DomainVariant, table: object, id: Json): Json {
  if (version !== "2.0" || typeof id !== "string" || id in table) return id;
  if (id.trim() in table) return id.trim();
  const foldedId = foldText(id);
  const matches = Reflect.ownKeys(table).filter((key) => foldText(key as string) === foldedId);
  return matches.length === 1 ? (matches[0] as string) : id;
}

export function getRecord<Value>(
  variant: DomainVariant,
  table: Record<string, Value>,
  id: Json,
  entityName: string,
): Value {
  return getEntryOrThrow(table, resolveId(variant, table, id), entityName);
}

/** Parses the `flights` argument. τ-bench v1 retains any other fields of each flight, and τ² drops them. */
export function parseRequestedLegs(variant: DomainVariant, db: AirlineState, flights: Json): RequestedLeg[] {
  return toObjectList(flights).map((flight) => ({
    ...(variant.version === "tau1" && flight),
    flight_number: resolveId(variant, db.flights, parseString(flight.flight_number)) as string,
    date: parseString(flight.date),
  }));
}

function parsePayments(rows: OptionalJson): Payment[] {
  return toObjectList(rows as Json).map((row) => ({
    payment_id: parseString(row.payment_id),
    amount: parseInteger(row.amount),
  }));
}

export function parsePassengers(passengers: OptionalJson): JsonObject[] {
  return toObjectList(passengers as Json).map(({ first_name, last_name, dob }) => ({
    first_name: parseString(first_name),
    last_name: parseString(last_name),
    dob: parseString(dob),
  }));
}

/** Returns the departure of `flight_number` on `date`. */
export function getDeparture(db: AirlineState, { flight_number, date }: Record<keyof RequestedLeg, Json>): Departure {
  const flight = getEntryOrThrow(db.flights, flight_number, "flight");
  return getEntryOrThrow(flight.dates, date, `departure of ${flight_number} on`);
}

/** Returns the `requested` leg at the current price of `cabin`. Rejects the call if `seatCount` seats are not free. */
export function quoteLeg(db: AirlineState, requested: RequestedLeg, cabin: Json, seatCount: number): Leg {
  const { origin, destination } = getEntryOrThrow(db.flights, requested.flight_number, "flight");
  const departure = getDeparture(db, requested);
  if (departure.status !== "available") {
    throwToolError(`${requested.flight_number} on ${requested.date} is ${departure.status}`);
  }
  if (getEntryOrThrow(departure.available_seats, cabin, "cabin") < seatCount) {
    throwToolError(`${requested.flight_number} on ${requested.date} has fewer than ${seatCount} seats`);
  }
  return { ...requested, origin, destination, price: getEntryOrThrow(departure.prices, cabin, "cabin") };
}

/** Debits `payments` from the payment methods of `user`. Rejects the call unless they total `price`. */
function applyPayments(user: User, payments: Payment[], price: number): void {
  for (const { payment_id, amount } of payments) {
    const method = getEntryOrThrow(user.payment_methods, payment_id, "payment method");
    if (method.source !== "credit_card" && method.amount < amount) {
      throwToolError(`${payment_id} has a balance below ${amount}`);
    }
  }
  const totalPaid = sumAmounts(payments.map((payment) => toOperand(payment.amount)));
  if (totalPaid !== price) throwToolError(`the price is ${price}, but the payments total ${totalPaid}`);
  for (const { payment_id, amount } of payments) {
    // As in τ², a certificate that is listed twice is deleted on first use, and the second lookup rejects the call.
    const method = getEntryOrThrow(user.payment_methods, payment_id, "payment method");
    if (method.source === "gift_card") method.amount -= amount;
    if (method.source === "certificate") delete user.payment_methods[payment_id];
  }
}

const BOOKING_PARAMETERS = [
  "user_id",
  "origin",
  "destination",
  "flight_type",
  "cabin",
  "flights",
  "passengers",
  "payment_methods",
  "total_baggages",
  "nonfree_baggages",
  "insurance",
] as const;

export function createBookingTool(variant: DomainVariant): Tool<AirlineState> {
  const isTau1 = variant.version === "tau1";
  const convertEnum = (value: Json, choices: string[]): string =>
    convertArgument(variant, value, () => parseEnum(value, choices));
  return defineTool([...BOOKING_PARAMETERS], (db, args) => {
    const userId = resolveId(variant, db.users, args.user_id);
    const user = getEntryOrThrow(db.users, userId, "user");
    const passengers = convertArgument(variant, args.passengers, parsePassengers);
    const seatCount = toList(passengers).length;
    const cabin = convertEnum(args.cabin, ["business", "economy", "basic_economy"]);
    // When every ID is in use, τ-bench v1 overwrites the last reservation.
    const reservationId =
      NEW_RESERVATION_IDS.find((id) => !(id in db.reservations)) ?? (isTau1 ? NEW_RESERVATION_IDS.at(-1) : undefined);
    const reservation: Reservation = {
      reservation_id: reservationId ?? throwToolError("all reservation IDs are in use"),
      user_id: parseString(userId),
      origin: convertArgument(variant, args.origin, parseString),
      destination: convertArgument(variant, args.destination, parseString),
      flight_type: convertEnum(args.flight_type, ["round_trip", "one_way"]),
      cabin,
      flights: parseRequestedLegs(variant, db, args.flights).map((leg) => quoteLeg(db, leg, cabin, seatCount)),
      passengers,
      payment_history: convertArgument(variant, toObjectList(args.payment_methods), parsePayments),
      created_at: NOW,
      total_baggages: convertArgument(variant, args.total_baggages, parseInteger),
      nonfree_baggages: convertArgument(variant, args.nonfree_baggages, parseInteger),
      insurance: convertEnum(args.insurance, ["yes", "no"]),
    };
    const insuranceFee = reservation.insurance === "yes" ? getFee(variant, "insurance") : 0;
    const fare = sumAmounts(reservation.flights.map((leg) => leg.price)) + insuranceFee;
    const baggageFee = getFee(variant, "bag") * toOperand(args.nonfree_baggages);
    applyPayments(user, reservation.payment_history, fare * seatCount + baggageFee);
    // τ-bench v1 does not reduce the available seats.
    for (const leg of isTau1 ? [] : reservation.flights) {
      const seats = getDeparture(db, leg).available_seats;
      seats[cabin] = getEntryOrThrow(seats, cabin, "cabin") - seatCount;
    }
    db.reservations[reservation.reservation_id] = reservation;
    user.reservations.push(reservation.reservation_id);
    return reservation;
  });
}
