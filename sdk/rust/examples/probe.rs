//! Entries for what the vectors leave out. sdk/sdk_test.go says what each must do.

use std::arch::wasm32::memory_size;

use tollgate::{Number, Result, Verdict, arg};

tollgate::export!(
    decide_prefix,
    decide_large,
    decide_panic,
    decide_slashless,
    decide_reads,
    decide_parse,
    decide_build
);

fn decide_prefix() -> Result<Verdict> {
    Ok(if arg("/path").str()?.starts_with("/srv/project/") { Verdict::Allow } else { Verdict::Deny })
}

fn decide_large() -> Result<Verdict> {
    let pages = memory_size::<0>();
    let text = arg("/v").str()?;
    let grew = memory_size::<0>() > pages;
    Ok(Verdict::Pass.because(format!("{} {} grew={grew}", text.len(), &text[text.len() - 3..])))
}

fn decide_panic() -> Result<Verdict> {
    panic!("boom {}", arg("/v").str()?)
}

fn decide_slashless() -> Verdict {
    if arg("v").optional().is_some() { Verdict::Deny } else { Verdict::Allow }
}

fn decide_reads() -> Verdict {
    let v = arg("/v");
    let reads = [
        v.bytes().map(|text| format!("string={};", text.len())),
        v.bool().map(|flag| format!("bool={flag};")),
        v.number().map(|number| format!("number={number};")),
        v.int().map(|number| format!("int={number};")),
        v.items().map(|items| format!("items={};", items.count())),
        v.members().map(|members| format!("members={};", members.count())),
    ];
    Verdict::Pass.because(reads.into_iter().flatten().collect::<String>())
}

fn decide_parse() -> Result<Verdict> {
    Ok(if Number::parse(arg("/v").str()?).is_some() { Verdict::Allow } else { Verdict::Deny })
}

fn decide_build() -> Result<Verdict> {
    let (mut lengths, mut joined) = (Vec::new(), Vec::new());
    for item in arg("/v").items()? {
        let text = item.bytes()?;
        lengths.push(text.len() as u64);
        joined.extend_from_slice(text);
    }
    let sum: u64 = joined.into_iter().map(u64::from).chain(lengths).sum();
    Ok(Verdict::Pass.because(sum.to_string()))
}
