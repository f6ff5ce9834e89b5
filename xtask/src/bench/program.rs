//! The benchmark programs. Each is one Java file, which may open with its arguments:
//!
//! ```text
//! // args: 19
//! // interpreter args: 14
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

#[derive(Debug)]
pub struct Program {
    /// The main class.
    pub name: String,
    pub source: PathBuf,
    text: String,
}

impl Program {
    pub fn args(&self, interpret: bool) -> impl Iterator<Item = &str> {
        let setting = |prefix| self.text.lines().find_map(|line| line.strip_prefix(prefix));
        let smaller = setting("// interpreter args:").filter(|_| interpret);
        smaller.or(setting("// args:")).unwrap_or_default().split_whitespace()
    }
}

/// The programs of `folder` that have the given `names`, or all of them if there are no names.
pub fn select(folder: &Path, names: &[String]) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot list {folder:?}"))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".java") {
            let source = entry.path();
            programs.push(Program { name: name.to_owned(), text: fs::read_to_string(&source)?, source });
        }
    }
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    let known: Vec<&str> = programs.iter().map(|program| program.name.as_str()).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("there is no benchmark {unknown:?}; choose from {}", known.join(", "));
    }
    programs.retain(|program| names.is_empty() || names.contains(&program.name));
    Ok(programs)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_are_chosen_by_name_and_bring_their_arguments() {
        let folder = tempfile::tempdir().unwrap();
        let sized = "// args: 19 deep\n// interpreter args: 14\nclass Sized {}";
        for (file, text) in [("Sized.java", sized), ("Plain.java", "class Plain {}"), ("notes.txt", "")] {
            fs::write(folder.path().join(file), text).unwrap();
        }
        let [plain, sized] = &select(folder.path(), &[]).unwrap()[..] else { panic!("there are two programs") };
        assert_eq!(plain.args(true).count(), 0);
        assert!(sized.args(false).eq(["19", "deep"]));
        assert!(sized.args(true).eq(["14"]));

        let named = |name: &str| select(folder.path(), &[name.to_owned()]);
        assert!(named("Sized").unwrap().iter().map(|program| &program.name).eq(["Sized"]));
        assert_eq!(named("Big").unwrap_err().to_string(), "there is no benchmark \"Big\"; choose from Plain, Sized");
    }
}
