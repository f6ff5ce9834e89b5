//! The jobs for Debian's builds of real applications. Each is a folder of `examples/applications`, with a `job.toml`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::job::{Job, Size, Workshop, examples, stem};

const JARS: &str = "/usr/share/java";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// Debian's, which hold the `jars`.
    packages: Vec<String>,
    jars: Vec<String>,
    vm: Vec<String>,
    main: String,
    /// The arguments for each size. Without `large`, the job is left out of that size.
    args: Vec<String>,
    small: Vec<String>,
    large: Option<Vec<String>>,
}

/// Only those among `names`, if there are any, need to be installed and are compiled.
pub fn jobs(workshop: &Workshop, size: Size, names: &[String]) -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for folder in examples("applications")? {
        let name = stem(&folder);
        if names.is_empty() || names.contains(&name) {
            jobs.extend(job(workshop, size, &folder).with_context(|| format!("cannot prepare {name}"))?);
        } else {
            jobs.push(Job { name, ..Job::default() });
        }
    }
    Ok(jobs)
}

fn job(workshop: &Workshop, size: Size, folder: &Path) -> Result<Option<Job>> {
    let settings: Settings = toml::from_str(&fs::read_to_string(folder.join("job.toml"))?)?;
    let args = match (size, settings.large) {
        (Size::Small, _) => settings.small,
        (Size::Usual, _) => settings.args,
        (Size::Large, Some(large)) => large,
        (Size::Large, None) => return Ok(None),
    };
    let mut class_path: Vec<PathBuf> = settings.jars.iter().map(|jar| Path::new(JARS).join(jar)).collect();
    for jar in &class_path {
        ensure!(jar.exists(), "{jar:?} is missing: run `apt-get install {}`", settings.packages.join(" "));
    }
    let name = stem(folder);
    let (sources, files): (Vec<_>, _) =
        examples(folder)?.into_iter().partition(|file| file.extension().is_some_and(|it| it == "java"));
    class_path.push(workshop.compile(&name, &sources, &["-cp".into(), env::join_paths(&class_path)?])?);

    let mut arguments: Vec<OsString> = settings.vm.into_iter().map(OsString::from).collect();
    arguments.extend(["-cp".into(), env::join_paths(&class_path)?, settings.main.into()]);
    arguments.extend(args.into_iter().map(OsString::from));
    Ok(Some(Job { name, arguments, files, times_itself: false }))
}
