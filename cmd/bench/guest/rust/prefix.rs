//! The measured policy, on the Rust SDK.

use tollgate::{Verdict, arg, input};

tollgate::export!(decide);

fn decide() -> Verdict {
    if !matches!(input("/tool").str(), Ok("read_file" | "write_file")) {
        return Verdict::Deny.because("only reads and writes are allowed");
    }
    match arg("/path").str() {
        Ok(path) if path.starts_with("/srv/project/") && !path.contains("..") => Verdict::Allow,
        _ => Verdict::Deny.because("the path must be in /srv/project"),
    }
}
