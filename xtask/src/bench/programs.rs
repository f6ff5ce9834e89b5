//! The programs in `examples/benchmarks`. Each is one Java file, which may open with its arguments:
//!
//! ```text
//! // args: 19
//! // interpreter args: 14
//! ```

use std::fs;

use anyhow::Result;

use super::job::{Job, Size, Workshop, examples, setting, stem};

pub fn jobs(workshop: &Workshop, size: Size) -> Result<Vec<Job>> {
    let sources = examples("benchmarks")?;
    let classes = workshop.compile("programs", &sources, &[])?;
    let mut jobs = Vec::new();
    for source in &sources {
        let text = fs::read_to_string(source)?;
        let smaller = setting(&text, "interpreter args").filter(|_| size == Size::Small);
        let name = stem(source);
        let mut arguments = vec!["-cp".into(), classes.clone().into(), name.clone().into()];
        arguments.extend(smaller.or(setting(&text, "args")).unwrap_or_default());
        jobs.push(Job { name, arguments, ..Job::default() });
    }
    Ok(jobs)
}
