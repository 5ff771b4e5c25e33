// The refunds policy, with the AssemblyScript SDK.

import * as tg from "../../../sdk/assemblyscript/tollgate";
import { arg, because, Decimal, Kind, Status, setting, Verdict } from "../../../sdk/assemblyscript/tollgate";

const ZERO = Decimal.of("0");

export function init(): Status {
  const numbers = setting("/limit").kind === Kind.Number && setting("/cap").kind === Kind.Number;
  if (numbers && setting("/role").kind === Kind.String && setting("/currencies").kind === Kind.Array) return Status.Ok;
  return tg.fail("set limit and cap to numbers, role to a string and currencies to a list");
}

function isListed(currency: string): bool {
  const currencies = setting("/currencies").items()!;
  for (let i = 0; i < currencies.length; i++) if (currencies[i].is(currency)) return true;
  return false;
}

export function decide(): Verdict {
  const amount = arg("/amount").decimal();
  const currency = arg("/currency").string();
  if (amount === null || amount.compare(ZERO) <= 0) return because(Verdict.Deny, "amount must be a number above 0");
  if (currency === null || !isListed(currency)) return because(Verdict.Deny, "currency is not on the list");
  if (amount.compare(setting("/cap").decimal()!) > 0) return because(Verdict.Deny, "amount is over the cap");
  if (amount.compare(setting("/limit").decimal()!) <= 0) return Verdict.Allow;
  tg.setRole(setting("/role").string()!);
  return because(Verdict.Review, "amount is over the limit");
}

export function project(): Status {
  arg("/order").keep();
  arg("/amount").keep();
  arg("/currency").keep();
  return Status.Ok;
}
