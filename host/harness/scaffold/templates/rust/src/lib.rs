//! This policy lets an agent push to its own branches.

use tollgate::{Kind, Result, Verdict, arg, setting};

tollgate::export!(init, decide, project);

/// Runs once, at load.
fn init() -> Result<()> {
    if setting("/prefix").str().unwrap_or_default().is_empty() {
        return Err(r#"set prefix to a text such as "agent/""#.into());
    }
    Ok(())
}

/// Judges each call. A value of the wrong type is an error, which denies.
fn decide() -> Result<Verdict> {
    let prefix = setting("/prefix").str()?;
    if !arg("/branch").str()?.starts_with(prefix) {
        return Ok(Verdict::Deny.because(format!("branch must start with {prefix}")));
    }
    Ok(match arg("/force").kind() {
        Kind::Absent | Kind::False => Verdict::Allow,
        _ => Verdict::Review.because("a forced push can lose work"),
    })
}

/// Picks the arguments that the audit log may keep.
fn project() {
    arg("/branch").keep();
}
