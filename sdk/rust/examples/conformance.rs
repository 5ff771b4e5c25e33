//! The conformance guest of the Rust SDK. abi/README.md says what it does.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tollgate::{Answer, Kind, Result, Verdict, arg, ask, input, result, setting};

tollgate::export!(init, decide, project, screen);

static GREETING: OnceLock<&str> = OnceLock::new();
static COUNTER: AtomicU32 = AtomicU32::new(0);

/// Any number as a verdict, which `Verdict` rules out.
struct Code(i32);

impl Answer<true> for Code {
    fn code(self) -> i32 {
        self.0
    }
}

fn init() -> Result<()> {
    if let Ok(reason) = setting("/refuse").str() {
        return Err(reason.into());
    }
    GREETING.get_or_init(|| setting("/greeting").str().unwrap_or_default());
    if setting("/promise").kind() != Kind::Absent {
        tollgate::set_verdicts(&[Verdict::Review, Verdict::Pass]);
    }
    Ok(())
}

fn decide() -> Result<Code> {
    let allow_if = |good| if good { Verdict::Allow } else { Verdict::Deny };
    let verdict = match input("/tool").str()? {
        "greet" => {
            let greeting = GREETING.get().ok_or("init did not run")?;
            tollgate::log(greeting);
            allow_if(COUNTER.fetch_add(1, Relaxed) == 0).because(greeting)
        }
        "compare" => match arg("/a").number()?.cmp(&arg("/b").number()?) {
            std::cmp::Ordering::Less => Verdict::Deny,
            std::cmp::Ordering::Equal => Verdict::Review,
            std::cmp::Ordering::Greater => Verdict::Allow,
        },
        "fact" => {
            let fact = ask(arg("/name").str()?, arg("/arg").bytes()?);
            allow_if(fact.get("/exists").bool()?).because(fact.get("/real").str()?)
        }
        "output" => return output(),
        tool => panic!("no tool {tool}"),
    };
    Ok(Code(verdict.code()))
}

fn output() -> Result<Code> {
    if let Ok(reason) = arg("/reason").str() {
        _ = Verdict::Pass.because(reason);
    }
    if let Ok(role) = arg("/role").str() {
        tollgate::set_role(role);
    }
    if let Ok(count) = arg("/approvers").int() {
        tollgate::set_approvers(count as u32);
    }
    if let Ok(seconds) = arg("/ttl").int() {
        tollgate::set_ttl(seconds as u32);
    }
    if let (Kind::Number, text) = arg("/risk").read() {
        tollgate::set_risk(Kind::Number, text);
    }
    if let (Kind::Object, text) = arg("/fallback").read() {
        tollgate::set_fallback(Kind::Object, text);
    }
    for token in arg("/tokens").items().into_iter().flatten() {
        tollgate::add_token(token.str()?);
    }
    Ok(Code(arg("/verdict").int()? as i32))
}

fn project() -> Result<()> {
    match input("/tool").str()? {
        "copy" => {
            let (kind, text) = input(setting("/at").str()?).read();
            arg("/kind").set_int(kind as i64);
            arg("/copy").set(kind, text);
        }
        "edit" => {
            let listed = |name| setting(name).items().into_iter().flatten().map(|at| arg(at.str().unwrap()));
            listed("/remove").for_each(|value| value.remove());
            listed("/keep").for_each(|value| value.keep());
            listed("/mask").for_each(|value| value.set_str("***"));
        }
        _ => arg("").walk(&mut |value, kind| match kind {
            Kind::Array | Kind::Object => {}
            Kind::String => value.set_str([value.key(), b"=", value.bytes().unwrap()].concat()),
            _ => value.keep(),
        }),
    }
    Ok(())
}

fn screen() -> Verdict {
    let mut verdict = Verdict::Pass;
    result("").walk(&mut |value, kind| {
        match kind {
            Kind::Null => value.remove(),
            Kind::String if value.bytes().unwrap().starts_with(b"secret") => value.set_str("***"),
            _ => return,
        }
        verdict = Verdict::Allow;
    });
    verdict
}
