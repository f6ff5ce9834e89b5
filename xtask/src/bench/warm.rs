//! The *probes* in `examples/warm`: static methods, each of which `Warm.java` times once the VM has warmed up.
//!
//! A file of probes may open with the oldest JDK that it is for, and with options:
//!
//! ```text
//! // jdk: 25
//! // javac: --add-modules jdk.incubator.vector
//! // vm: --add-modules jdk.incubator.vector
//! ```

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::job::{Job, Workshop, examples, setting, stem};
use super::measure::measure;

const HARNESS: &str = "Warm";

pub fn jobs(workshop: &Workshop) -> Result<Vec<Job>> {
    let (harness, sources): (Vec<_>, Vec<_>) = examples("warm")?.into_iter().partition(|file| stem(file) == HARNESS);
    let mut jobs = Vec::new();
    for source in sources {
        let text = fs::read_to_string(&source)?;
        let class = stem(&source);
        if let Some([oldest]) = setting(&text, "jdk").as_deref()
            && oldest.to_string_lossy().parse::<u32>()? > workshop.jdk.feature()
        {
            eprintln!("{class} is left out, since it needs JDK {}.", oldest.display());
            continue;
        }
        let sources = [&harness[..], &[source]].concat();
        let classes = workshop.compile(&class, &sources, &setting(&text, "javac").unwrap_or_default())?;
        let mut listing = setting(&text, "vm").unwrap_or_default();
        listing.extend(["-cp".into(), classes.into(), HARNESS.into(), class.into()]);
        let (probes, _) = measure(Command::new(workshop.jdk.tool("java")).args(&listing))?;
        for probe in String::from_utf8(probes)?.lines() {
            let arguments = [&listing[..], &[probe.into()]].concat();
            jobs.push(Job { name: probe.to_owned(), arguments, files: Vec::new(), times_itself: true });
        }
    }
    Ok(jobs)
}
