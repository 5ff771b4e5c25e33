//! How Rust functions become the module's exports.

use crate::arena::ARENA;
use crate::{Result, Verdict, log, value};

/// Exports functions under their own names. For several entries, name them `decide_NAME`, `init_NAME` and so on.
///
/// | Name | Returns | Does |
/// |---|---|---|
/// | `decide` | `Verdict` or `Result<Verdict>` | Judges a call |
/// | `screen` | the same | Judges or edits its [`result`](crate::result) |
/// | `project` | `()` or `Result<()>` | Picks what may leave the gateway, with [`keep`](crate::Value::keep) |
/// | `init` | the same | Checks each [`setting`](crate::setting), once, at load |
#[macro_export]
macro_rules! export {
    ($($name:ident),+ $(,)?) => {$(
        const _: () = {
            #[unsafe(export_name = stringify!($name))]
            extern "C" fn exported() -> i32 {
                $crate::Answer::<{ $crate::judges(stringify!($name)) }>::code($name())
            }
        };
    )+};
}

/// Reports whether the export of this name returns a verdict.
#[doc(hidden)]
pub const fn judges(name: &str) -> bool {
    match name.as_bytes() {
        [b'd', b'e', b'c', b'i', b'd', b'e', ..] | [b's', b'c', b'r', b'e', b'e', b'n', ..] => true,
        [b'i', b'n', b'i', b't', ..] | [b'p', b'r', b'o', b'j', b'e', b'c', b't', ..] => false,
        _ => panic!("an export's name must start with decide, screen, project or init"),
    }
}

/// What an export may return. The two sorts are kept apart, since the code for a failure is also that for review.
#[diagnostic::on_unimplemented(
    message = "this export cannot return `{Self}`",
    note = "decide and screen return Verdict or Result<Verdict>; init and project return () or Result<()>"
)]
pub trait Answer<const JUDGES: bool> {
    /// Returns the number that the host gets.
    fn code(self) -> i32;
}

impl Answer<true> for Verdict {
    fn code(self) -> i32 {
        self as i32
    }
}

impl Answer<false> for () {
    fn code(self) -> i32 {
        0
    }
}

impl<const JUDGES: bool, T: Answer<JUDGES>> Answer<JUDGES> for Result<T> {
    #[inline]
    fn code(self) -> i32 {
        self.map_or_else(|error| fail(&error, JUDGES), T::code)
    }
}

#[cold]
fn fail(error: &crate::Error, judges: bool) -> i32 {
    value::output("/reason").set_str(error.to_string());
    if judges { Verdict::Deny as i32 } else { 1 }
}

#[unsafe(no_mangle)]
extern "C" fn _initialize() {
    ARENA.open();
    std::panic::set_hook(Box::new(|panic| log(panic.to_string().replace('\n', " "))));
}
