//! The Rust SDK for tollgate policies. A policy is one exported function:
//!
//! ```no_run
//! use tollgate::{Result, Verdict, arg};
//!
//! tollgate::export!(decide);
//!
//! fn decide() -> Result<Verdict> {
//!     if arg("/path").str()?.ends_with(".md") {
//!         return Ok(Verdict::Allow);
//!     }
//!     Ok(Verdict::Deny.because("only Markdown files may be opened"))
//! }
//! ```
//!
//! Build it as a `cdylib` for `wasm32-unknown-unknown`. A read gives the whole value or an [`Error`]: never a part,
//! never a conversion. An error or a panic denies the call. Statics that `init` sets last, and all else is undone
//! after each call.
#![warn(missing_docs)]

mod arena;
mod entry;
mod host;
mod number;
mod value;

pub use entry::{Answer, judges};
pub use number::Number;
pub use value::{Error, Kind, Result, Value, arg, ask, input, result, setting};

/// The answer of `decide` or `screen`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// Refuse the call.
    Deny,
    /// Hold the call for a person.
    Review,
    /// Let the call run, unless another rule objects.
    Allow,
    /// Leave the call to other rules.
    Pass,
}

impl Verdict {
    /// Sets the reason that the agent and the reviewer read. A reason over 16 KiB is a fault.
    pub fn because(self, reason: impl AsRef<[u8]>) -> Self {
        value::output("/reason").set_str(reason);
        self
    }
}

/// Promises, in init, that decide returns only these or deny with the settings given.
/// The gateway can then hide a tool that no rule could let through. To break the promise is a fault.
pub fn set_verdicts(verdicts: &[Verdict]) {
    let names = [r#","deny""#, r#","review""#, r#","allow""#, r#","pass""#];
    let names: String = verdicts.iter().map(|&verdict| names[verdict as usize]).collect();
    value::output("/verdicts").set(Kind::Array, [r#"["deny""#, &names, "]"].concat());
}

/// Asks that a review be done by someone with this role.
pub fn set_role(role: &str) {
    value::output("/role").set_str(role);
}

/// Asks that a review be approved by this many people.
pub fn set_approvers(count: u32) {
    value::output("/approvers").set_int(count.into());
}

/// Limits how long a review stays open.
pub fn set_ttl(seconds: u32) {
    value::output("/ttl").set_int(seconds.into());
}

/// Scores the call with a number, a string or an object, whose text is as for [`Value::set`].
pub fn set_risk(kind: Kind, text: impl AsRef<[u8]>) {
    value::output("/risk").set(kind, text);
}

/// Tells the agent what to do instead, with a string or an object, whose text is as for [`Value::set`].
pub fn set_fallback(kind: Kind, text: impl AsRef<[u8]>) {
    value::output("/fallback").set(kind, text);
}

/// Tags the call, for rules with triggers.
pub fn add_token(token: &str) {
    value::output("/tokens/-").set_str(token);
}

/// Writes one line for `tollgate eval` and `tollgate test` to show. `println!` goes nowhere on this target.
pub fn log(line: impl AsRef<[u8]>) {
    let line = line.as_ref();
    // SAFETY: the host only reads the slice.
    unsafe { host::log(line.as_ptr(), line.len()) }
}
