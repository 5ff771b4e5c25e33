//! The refunds policy, with the Rust SDK.

use tollgate::{Result, Verdict, arg, setting};

tollgate::export!(init, decide, project);

fn init() -> Result<()> {
    setting("/limit").number()?;
    setting("/cap").number()?;
    setting("/role").str()?;
    setting("/currencies").items().map(drop)
}

fn decide() -> Result<Verdict> {
    let amount = match arg("/amount").number() {
        Ok(amount) if amount > 0 => amount,
        _ => return Ok(Verdict::Deny.because("amount must be a number above 0")),
    };
    let mut currencies = setting("/currencies").items()?;
    let currency = arg("/currency").str();
    if !currency.is_ok_and(|currency| currencies.any(|listed| listed.is(currency))) {
        return Ok(Verdict::Deny.because("currency is not on the list"));
    }
    if amount > setting("/cap").number()? {
        return Ok(Verdict::Deny.because("amount is over the cap"));
    }
    if amount > setting("/limit").number()? {
        tollgate::set_role(setting("/role").str()?);
        return Ok(Verdict::Review.because("amount is over the limit"));
    }
    Ok(Verdict::Allow)
}

fn project() {
    for pointer in ["/order", "/amount", "/currency"] {
        arg(pointer).keep();
    }
}
