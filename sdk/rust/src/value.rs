//! Reading the input, and putting stand-ins for parts of it.

use std::borrow::Cow;
use std::{fmt, iter};

use crate::arena::ARENA;
use crate::{Number, host};

/// The type of a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Absent,
    Null,
    False,
    True,
    Number,
    String,
    Array,
    Object,
}

/// A value of the wrong type, or a message made with `into`. It becomes the reason for a denial or a refusal.
#[derive(Clone, Debug)]
pub struct Error {
    pointer: Option<&'static str>,
    text: Cow<'static, str>,
}

/// The result of a read.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.pointer {
            None => f.write_str(&self.text),
            Some("") => write!(f, "a value must be {}", self.text),
            Some(pointer) => write!(f, "{pointer} must be {}", self.text),
        }
    }
}

impl std::error::Error for Error {}

impl From<&'static str> for Error {
    fn from(message: &'static str) -> Self {
        Self { pointer: None, text: message.into() }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self { pointer: None, text: message.into() }
    }
}

/// A place in the input or in a fact. Nothing is copied until it is read, and what is read lasts for the whole run.
#[derive(Clone, Copy, Debug)]
pub struct Value {
    node: i32,
    pointer: &'static str,
}

/// Returns the value at a JSON Pointer in the whole input, such as `/tool` or `/principal/name`.
#[inline]
pub fn input(pointer: &'static str) -> Value {
    Value { node: host::INPUT, pointer }
}

/// Returns the value at a JSON Pointer in the call's arguments. `arg("")` is all of them.
#[inline(always)]
pub fn arg(pointer: &'static str) -> Value {
    input("/arguments").get(pointer)
}

/// Returns the value at a JSON Pointer in the rule's settings.
#[inline(always)]
pub fn setting(pointer: &'static str) -> Value {
    input("/settings").get(pointer)
}

/// Returns the value at a JSON Pointer in the result that is being screened.
#[inline(always)]
pub fn result(pointer: &'static str) -> Value {
    input("/result").get(pointer)
}

/// Returns a fact from the host, such as `path`. Asking for one that the plugin was not granted is a fault.
pub fn ask(fact: &str, argument: impl AsRef<[u8]>) -> Value {
    let argument = argument.as_ref();
    // SAFETY: the host only reads the slices.
    Value::at(unsafe { host::ask(fact.as_ptr(), fact.len(), argument.as_ptr(), argument.len()) })
}

pub fn output(pointer: &'static str) -> Value {
    Value { node: host::OUTPUT, pointer }
}

impl Value {
    fn at(node: i32) -> Self {
        Self { node, pointer: "" }
    }

    /// Returns the value at a JSON Pointer from here. For a pointer built at run time, use [`String::leak`].
    #[inline(always)]
    pub fn get(self, pointer: &'static str) -> Self {
        if self.pointer.is_empty() {
            return Self { pointer, ..self };
        }
        assert!(matches!(pointer.as_bytes(), [] | [b'/', ..]), "the pointer {pointer} must start with /");
        Self { pointer: ARENA.join(self.pointer, pointer), ..self }
    }

    /// Returns the type, and copies nothing.
    pub fn kind(self) -> Kind {
        self.fetch(ARENA.spare().0, 0).0
    }

    /// Returns the value unless it is absent.
    pub fn optional(self) -> Option<Self> {
        (self.kind() != Kind::Absent).then_some(self)
    }

    /// Reads a string. One with a lone surrogate is an error: [`Self::bytes`] reads those too.
    #[inline]
    pub fn str(self) -> Result<&'static str> {
        let bytes = self.bytes()?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. On short text, this check is much the cheaper one.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).map_err(|_| self.must_be("valid Unicode"))
    }

    /// Reads a string as WTF-8: UTF-8 in which a lone surrogate has the three bytes of its code point.
    #[inline]
    pub fn bytes(self) -> Result<&'static [u8]> {
        self.text_of(Kind::String).ok_or_else(|| self.must_be("a string"))
    }

    /// Reports whether the value is exactly this string.
    #[inline]
    pub fn is(self, text: impl AsRef<[u8]>) -> bool {
        self.text_of(Kind::String) == Some(text.as_ref())
    }

    /// Reads true or false.
    pub fn bool(self) -> Result<bool> {
        match self.kind() {
            Kind::True => Ok(true),
            Kind::False => Ok(false),
            _ => Err(self.must_be("true or false")),
        }
    }

    /// Reads a number, exactly.
    pub fn number(self) -> Result<Number> {
        self.text_of(Kind::Number).map(Number).ok_or_else(|| self.must_be("a number"))
    }

    /// Reads a whole number that fits, however it is written: 100, 100.0 or 1e2.
    pub fn int(self) -> Result<i64> {
        self.number()?.to_i64().ok_or_else(|| self.must_be("a whole number of 64 bits"))
    }

    /// Reads a value of any type, with its text: a string's WTF-8, a number's digits, or the JSON of an array or object.
    pub fn read(self) -> (Kind, &'static [u8]) {
        let kind = self.kind();
        (kind, self.text_of(kind).unwrap_or_default())
    }

    /// Returns the items of an array.
    pub fn items(self) -> Result<impl Iterator<Item = Self>> {
        match self.kind() {
            Kind::Array => Ok(self.children()),
            _ => Err(self.must_be("an array")),
        }
    }

    /// Returns the values of an object's members, each of which has a [`Self::key`].
    pub fn members(self) -> Result<impl Iterator<Item = Self>> {
        match self.kind() {
            Kind::Object => Ok(self.children()),
            _ => Err(self.must_be("an object")),
        }
    }

    /// Visits this value and every value inside it, in the order of the text.
    pub fn walk(self, visit: &mut impl FnMut(Self, Kind)) {
        let kind = self.kind();
        if kind != Kind::Absent {
            visit(self, kind);
        }
        if matches!(kind, Kind::Array | Kind::Object) {
            self.children().for_each(|child| child.walk(visit));
        }
    }

    /// Returns the name, in WTF-8, of a member that [`Self::members`] or [`Self::walk`] found. Any other value has none.
    pub fn key(self) -> &'static [u8] {
        if !self.pointer.is_empty() {
            return b"";
        }
        let (buf, cap) = ARENA.spare();
        // SAFETY: the host writes at most the capacity, and the whole name if it fits.
        unsafe {
            let len = host::key(self.node, buf, cap);
            ARENA.claim(len, |buf| _ = host::key(self.node, buf, len))
        }
    }

    /// Copies an argument into the projection.
    pub fn keep(self) {
        // SAFETY: the host only reads the pointer.
        unsafe { host::keep(self.node, self.pointer.as_ptr(), self.pointer.len()) }
    }

    /// Puts a stand-in in the projection or the screened result. Reads still see the original, and so does the server.
    /// The value may be a member that does not exist yet. The text is as [`Self::read`] returns it.
    pub fn set(self, kind: Kind, text: impl AsRef<[u8]>) {
        let (path, text) = (self.pointer, text.as_ref());
        // SAFETY: the host only reads the slices.
        unsafe { host::put(self.node, path.as_ptr(), path.len(), kind as u32, text.as_ptr(), text.len()) }
    }

    /// [`Self::set`] for a string.
    pub fn set_str(self, text: impl AsRef<[u8]>) {
        self.set(Kind::String, text);
    }

    /// [`Self::set`] for a whole number.
    pub fn set_int(self, number: i64) {
        self.set(Kind::Number, number.to_string());
    }

    /// Leaves the value out of the projection or the screened result.
    pub fn remove(self) {
        self.set(Kind::Absent, "");
    }

    fn children(self) -> impl Iterator<Item = Self> {
        let found = |node| (node >= 0).then(|| Self::at(node));
        // SAFETY: the host only reads the pointer.
        let first = unsafe { host::first(self.node, self.pointer.as_ptr(), self.pointer.len()) };
        iter::successors(found(first), move |child| found(host::next(child.node)))
    }

    /// Takes memory only for the kind wanted, so that probing a large value of another costs none.
    #[inline]
    fn text_of(self, want: Kind) -> Option<&'static [u8]> {
        let (buf, cap) = ARENA.spare();
        let (kind, len) = self.fetch(buf, cap);
        // SAFETY: the host writes the whole text if it fits.
        (kind == want).then(|| unsafe { ARENA.claim(len, |buf| _ = self.fetch(buf, len)) })
    }

    #[inline]
    fn fetch(self, buf: *mut u8, cap: usize) -> (Kind, usize) {
        use Kind::*;
        // SAFETY: every caller passes memory from the arena that nothing else refers to.
        let answer = unsafe { host::get(self.node, self.pointer.as_ptr(), self.pointer.len(), buf, cap) };
        let kinds = [Absent, Null, False, True, Number, String, Array, Object];
        (kinds[(answer >> 32) as usize], answer as usize)
    }

    #[inline]
    fn must_be(self, what: &'static str) -> Error {
        Error { pointer: Some(self.pointer), text: what.into() }
    }
}
